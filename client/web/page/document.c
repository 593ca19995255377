/* document.c: the interface and its data in one file. */
#include "export/format.h"
#include "web/page/page.h"

static void begin_document(GString *out)
{
    g_string_append_printf(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; base-uri 'none'; "
        "form-action 'none'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n<title>pcd</title>\n<style>",
        asset_page_css_hash, asset_page_js_hash);
    g_string_append(out, asset_page_css);
    g_string_append(out, "</style>\n</head>\n<body>\n"
                         "<noscript>This profile needs JavaScript.</noscript>\n"
                         "<script id=\"pcd-data\" type=\"application/json\">");
}

static void end_document(GString *out)
{
    g_string_append(out, "</script>\n<script type=\"module\">");
    g_string_append(out, asset_page_js);
    g_string_append(out, "</script>\n</body>\n</html>\n");
}

void html_write(const struct analysis *analysis, GString *out)
{
    begin_document(out);
    page_write_data(analysis, out);
    end_document(out);
}

void page_write_comparison(const struct page_comparison *comparison, GString *out)
{
    begin_document(out);
    page_write_comparison_data(comparison, out);
    end_document(out);
}
