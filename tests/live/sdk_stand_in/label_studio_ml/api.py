import hmac
import os

import flask

_server, MODEL_CLASS = flask.Flask(__name__), None


def init_app(model_class):
    global MODEL_CLASS
    MODEL_CLASS = model_class
    return _server


@_server.before_request
def guard():
    """Basic alone. A Bearer has no user name, and ends in a TypeError."""
    given, wanted = flask.request.authorization, (os.environ["BASIC_AUTH_USER"], os.environ["BASIC_AUTH_PASS"])
    if not given or not all(map(hmac.compare_digest, (given.username, given.password), wanted)):
        flask.abort(401)
    flask.request.get_data()  # every body is read for the log


@_server.get("/health")
def health():
    return {"status": "UP"}


@_server.post("/setup")
def setup():
    MODEL_CLASS(project_id=flask.request.json["project"], label_config=flask.request.json["schema"])
    return {"model_version": "0.0.1"}


@_server.post("/predict")
def predict():
    body = flask.request.json
    context = body["params"].pop("context")  # so the request's JSON has lost it
    return {"results": MODEL_CLASS(project_id=body["project"]).predict(body["tasks"], context=context)}


@_server.post("/webhook")
def webhook():
    body = flask.request.json
    if body["action"] in ("ANNOTATION_CREATED", "ANNOTATION_UPDATED", "START_TRAINING"):
        MODEL_CLASS(body["project"]["id"], label_config=body["project"]["label_config"]).fit(body["action"], body)
    return {}
