"""A web handler that is slow because it scans a list for each item."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

ITEMS = [{"sku": number, "price": number % 97} for number in range(3000)]
OFFERS = [{"sku": number, "off": 5} for number in range(3000, 0, -2)]


def find_offer(sku):
    for offer in OFFERS:
        if offer["sku"] == sku:
            return offer["off"]
    return 0


def price_list():
    return [item["price"] - find_offer(item["sku"]) for item in ITEMS]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps(price_list()).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
