"""A server on loopback that stands in front of another, and can answer in its place."""

import logging
import threading

import requests
from werkzeug import Request, Response
from werkzeug.serving import make_server

logging.getLogger("werkzeug").setLevel(logging.ERROR)


class Proxy:
    """`meddle(request, forward)` gives the answer. `forward()` gets the real one, perhaps for another body."""

    def __init__(self, target, prefix=""):
        self.target, self.prefix, self.asked, self.meddle = target, prefix, [], None
        self._server = make_server("127.0.0.1", 0, Request.application(self._answer), threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}{prefix}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def _answer(self, request):
        def forward(body=None):
            headers = {k: v for k, v in request.headers if k.lower() not in ("host", "content-length")}
            address = self.target + request.full_path.removeprefix(self.prefix)
            real = requests.request(request.method, address, headers=headers, data=body or request.get_data())
            return Response(real.content, real.status_code, content_type=real.headers.get("Content-Type"))

        self.asked.append(request)
        if not request.path.startswith(self.prefix):
            return Response(status=404)
        return self.meddle(request, forward) if self.meddle else forward()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
