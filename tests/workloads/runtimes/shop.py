"""A Flask application, and a client in the same process that keeps it busy."""

import flask

app = flask.Flask(__name__)
ITEMS = [{"name": f"item <{n}>", "price": n * 1.5, "tags": ["a", "b"]} for n in range(40)]
PAGE = app.jinja_env.from_string(
    "{% for item in items %}<li>{{ item.name|title }} {{ item.price|round(1) }}{% endfor %}"
)


@app.get("/items/<int:count>")
def items(count):
    return flask.jsonify(ITEMS[:count])


@app.get("/page")
def page():
    return flask.render_template(PAGE, items=ITEMS)


client = app.test_client()
print("ready", flush=True)
while True:
    assert client.get("/items/40").json
    assert client.get("/page").text
