"""Calls the page's server functions as a browser does."""

import itertools
import json
import re
import uuid
from typing import Any

import httpx


class RpcClient:
    def __init__(self, url: str, name: str = "", password: str = "") -> None:
        self._http = httpx.Client(base_url=url, timeout=120)
        self._tab_id, self._step_numbers = uuid.uuid4().hex, itertools.count()
        if name:
            self._http.post("/login", data={"name": name, "password": password})
        components = self._http.get("/config").raise_for_status().json()["components"]
        # Each `elem_id` occurs once for each language. The first occurrence is on the English page.
        self._components = {component["props"].get("elem_id"): component for component in reversed(components)}
        [project_key] = re.findall(r'"projectKey": "([^"]+)"', self._components["room-corpus"]["props"]["js_on_load"])
        self._sender = {"project_key": project_key}
        self._sender["reviewer"] = self.call_function("get_session")["reviewer"]

    def create_step_id(self) -> str:
        return f"{self._tab_id}-{next(self._step_numbers)}"

    def call_function(self, name: str, component: str = "room-corpus", **parameters: Any) -> dict[str, Any]:
        body = {
            "data": self._sender | parameters,
            "component_id": self._components[component]["id"],
            "fn_name": name,
            "session_hash": self._tab_id,
        }
        return json.loads(self._http.post("/gradio_api/component_server/", json=body).raise_for_status().json())

    def fetch_bytes(self, url: str) -> bytes:
        return self._http.get(url).raise_for_status().content
