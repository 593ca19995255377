#include "unit.h"

#include "engine/engine_json.h"
#include "stream/message.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* Takes JSON written with single quotes. */
static json_t *document_of(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    json_t *document = json_loads(json, 0, NULL);
    assert_non_null(document);
    return document;
}

static Pcd__Container *container_of(const char *text)
{
    json_auto_t *document = document_of(text);
    return engine_json_container(document);
}

static bool event_of(const char *text, struct engine_event *event)
{
    json_auto_t *document = document_of(text);
    return engine_json_event(document, event);
}

TEST(inspection_gives_name_image_state_pid_and_labels)
{
    OWNED_MESSAGE(Pcd__Container) container =
        container_of("{'Id':'" ID "','Name':'/web','Image':'sha256:1',"
                     "'State':{'Status':'running','Pid':70},"
                     "'Config':{'Image':'shop:2','Labels':{'tier':'front'}}}");
    assert_string_equal(container->id, ID);
    assert_string_equal(container->name, "web");
    assert_string_equal(container->image, "shop:2");
    assert_string_equal(container->image_id, "sha256:1");
    assert_string_equal(container->state, "running");
    assert_int_equal(container->pid, 70);
    assert_int_equal(container->n_labels, 1);
    assert_string_equal(container->labels[0]->key, "tier");
    assert_string_equal(container->labels[0]->value, "front");
}

TEST(list_entry_is_named_by_its_own_name_not_a_link)
{
    OWNED_MESSAGE(Pcd__Container) container =
        container_of("{'Id':'" ID "','Names':['/web/db','/db'],'Image':'redis',"
                     "'ImageID':'sha256:1','State':'paused'}");
    assert_string_equal(container->name, "db");
    assert_string_equal(container->image, "redis");
    assert_string_equal(container->image_id, "sha256:1");
    assert_string_equal(container->state, "paused");
}

TEST(fields_of_the_wrong_type_read_as_empty)
{
    OWNED_MESSAGE(Pcd__Container) container = container_of(
        "{'Id':'" ID "','Name':7,'State':{'Pid':4294967297},'Config':{'Image':[],'Labels':null}}");
    assert_string_equal(container->name, "0123456789ab");
    assert_string_equal(container->image, "");
    assert_int_equal(container->pid, 0);
    assert_int_equal(container->n_labels, 0);
}

TEST(id_that_is_unsafe_in_a_url_is_refused)
{
    assert_null(container_of("{'Id':'../images'}"));
    assert_null(container_of("{'Id':'" ID "/'}"));
    assert_null(container_of("[]"));
}

TEST(death_is_read_in_dockers_and_podmans_spelling)
{
    struct engine_event event;
    assert_true(event_of("{'Type':'container','Action':'die','timeNano':1700000000000000001,"
                         "'Actor':{'ID':'" ID "','Attributes':{'exitCode':'137'}}}",
                         &event));
    assert_int_equal(event.action, ENGINE_DIED);
    assert_int_equal(event.exit_code, 137);
    assert_string_equal(event.id, ID);

    assert_true(event_of("{'Type':'container','Action':'died',"
                         "'Actor':{'ID':'" ID "','Attributes':{'containerExitCode':'3'}}}",
                         &event));
    assert_int_equal(event.action, ENGINE_DIED);
    assert_int_equal(event.exit_code, 3);
}

TEST(only_a_containers_own_start_is_a_start)
{
    struct engine_event event;
    assert_true(event_of("{'Type':'container','Action':'start','Actor':{'ID':'" ID "'}}", &event));
    assert_int_equal(event.action, ENGINE_STARTED);
    assert_false(event_of("{'Type':'plugin','Action':'start','Actor':{'ID':'" ID "'}}", &event));
    assert_false(
        event_of("{'Type':'container','Action':'exec_start: sh','Actor':{'ID':'" ID "'}}", &event));
}
