"""The peer: an aiohttp handler that parses a JSON body and sends it back."""

import sys

from aiohttp import web


async def echo(request):
    return web.json_response(await request.json())


if __name__ == "__main__":
    app = web.Application(client_max_size=1 << 26)
    app.router.add_post("/{path:.*}", echo)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
