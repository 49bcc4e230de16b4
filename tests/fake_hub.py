"""Enough of the Hub's HTTP API to push a model and load it back."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlparse

TOKEN, READ_TOKEN, COMMIT = "hf_write", "hf_read", "a" * 40


def make_handler(hub):
    """`hub.repos` maps a name to its `private` flag and `files`. With `hub.drop` set, commits are cut off."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def answer(self, body, status=200, **headers):
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            url = f"http://{self.headers['Host']}"
            if self.path == "/api/validate-yaml":
                types = re.findall(r"dataset:\n.*\n +type: (.*)", json.loads(body)["content"])
                bad = [each for each in types if not re.fullmatch(r"(?:[\w-]+/)?[\w.-]+", each)]
                errors = [{"message": f'"dataset.type" with value "{each}" fails the pattern'} for each in bad]
                return self.answer({"errors": errors}, 400 if bad else 200)
            if self.headers["Authorization"] != f"Bearer {TOKEN}":
                return self.answer({"error": "Invalid token"}, 401)
            if self.path == "/api/repos/create":
                request = json.loads(body)
                name = f"{request['organization']}/{request['name']}"
                name = f"spaces/{name}" if request.get("type") == "space" else name
                private = request.get("private", request.get("visibility") == "private")
                hub.repos.setdefault(name, {"private": private, "files": {}})
                return self.answer({"url": f"{url}/{name}"})
            kind, name, action = re.match(r"/api/(models|spaces)/([^/]+/[^/]+)/(\w+)", self.path).groups()
            name = f"spaces/{name}" if kind == "spaces" else name
            if action == "preupload":
                files, ignored = json.loads(body)["files"], json.loads(body).get("gitIgnore", "").split()
                modes = [{**f, "uploadMode": "regular", "shouldIgnore": f["path"] in ignored} for f in files]
                return self.answer({"files": modes})
            if hub.drop:
                return self.connection.close()
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "deletedFile":
                    del hub.repos[name]["files"][line["value"]["path"]]
                if line["key"] == "file":
                    hub.repos[name]["files"][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            return self.answer({"commitUrl": f"{url}/{name}/commit/{COMMIT}", "commitOid": COMMIT})

        def do_GET(self):
            path = unquote(urlparse(self.path).path)
            token = (self.headers["Authorization"] or "").removeprefix("Bearer ")
            if path == "/api/whoami-v2":
                if token not in (TOKEN, READ_TOKEN):
                    return self.answer({"error": "Invalid token"}, 401)
                role = "write" if token == TOKEN else "read"
                return self.answer({"name": "me", "orgs": [{"name": "team"}], "auth": {"accessToken": {"role": role}}})
            match = re.match(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(\w+)/([^/]+)/?(.*))?", path)
            name, action, revision, file = match.groups() if match else [None] * 4
            repo = hub.repos.get(name)
            if repo is None or (repo["private"] and token not in (TOKEN, READ_TOKEN)):
                return self.answer({}, 404, X_Error_Code="RepoNotFound")
            if revision not in (None, "main", COMMIT):
                return self.answer({}, 404, X_Error_Code="RevisionNotFound")
            tags = {file: hashlib.sha1(data).hexdigest() for file, data in repo["files"].items()}
            if action in (None, "revision"):
                siblings = [{"rfilename": file} for file in tags]
                return self.answer(
                    {"id": name, "sha": COMMIT, "private": repo["private"], "siblings": siblings, "tags": []}
                )
            if action == "tree" and not file:
                files = repo["files"].items()
                return self.answer(
                    [{"type": "file", "path": f, "size": len(data), "oid": tags[f]} for f, data in files]
                )
            if action == "resolve" and file in tags:
                return self.answer(repo["files"][file], ETag=f'"{tags[file]}"', X_Repo_Commit=COMMIT)
            return self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=COMMIT)

        do_HEAD = do_GET

    return Handler
