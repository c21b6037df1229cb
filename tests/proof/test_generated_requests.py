"""Valid and nearly valid requests, made from /openapi.json for every route, get no 5xx and no reply
that the document does not describe."""

import json
import random
from collections import Counter
from urllib.parse import quote, urlencode

import seeds
from client import Daemon, strict_json
from schemas import Schemas

JOBS = [json.loads(line) for line in seeds.JOBS]
MOST_JOBS, LONGEST_WAIT = 8, 0.05
LIMITS = "--workers", 1, "--max-job-time", 2, "--max-job-memory", "64M"


def as_text(value):
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return value if isinstance(value, str) else json.dumps(value)


class Caller:
    def __init__(self, daemon, seed):
        self.daemon, self.chance = daemon, random.Random(seed)
        self.schemas = Schemas(daemon.get("/openapi.json").expect(200), self.chance)
        self.operations = [
            (method.upper(), path, operation)
            for path, methods in self.schemas.document["paths"].items()
            for method, operation in methods.items()
        ]
        self.ids = ["0" * 32]
        self.answered = Counter()

    def body_for(self, operation, query):
        """Few values from the schema alone make a whole job, so most begin as one of the seeds."""
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        way = self.chance.random()
        if way < 0.15:
            options, body = self.chance.choice(seeds.FILES)
            query |= dict(option.split("=") for option in options.decode().split("&")) | query
            return body[: self.chance.choice([None, None, self.chance.randrange(len(body))])]
        job = self.schemas.draw(schema) if way < 0.3 else self.chance.choice(JOBS)
        for _ in range(self.chance.choice([0, 1, 1, 1, 2])):
            job = self.schemas.vary(job, schema)
        return json.dumps(job).encode()

    def request_for(self, path, operation):
        chance, query, headers = self.chance, {}, {}
        parameters = [p for p in operation["parameters"] if p["in"] != "path"]
        for p in chance.sample(parameters, min(len(parameters), chance.choice([0, 0, 1, 2]))):
            value = self.schemas.nearly(p["schema"])
            if p["name"] == "wait" and isinstance(value, (int, float)) and value <= 86400:
                value = min(value, LONGEST_WAIT)
            text = as_text(value)
            if p["name"] == "ids" and chance.random() < 0.5:
                text += "," + chance.choice(self.ids)
            if p["in"] == "query":
                query[p["name"]] = text
            else:
                headers[p["name"]] = chance.choice(["*", quote(text)])
        if any(p["name"] == "wait" for p in parameters) and chance.random() < 0.5:
            query["wait"] = str(LONGEST_WAIT)
        if chance.random() < 0.03:
            query["unknown"] = "1"
        job_id = chance.choice(self.ids + [quote(as_text(self.schemas.nearly({})), safe="") or "a"])
        body = self.body_for(operation, query) if "requestBody" in operation else None
        return path.replace("{id}", job_id), body, headers, query

    def check_value(self, schema, value):
        self.schemas.validator(schema).validate(value)

    def check_reply(self, operation, status, headers, body):
        assert status < 500 and str(status) in operation["responses"]
        described = self.schemas.resolve(operation["responses"][str(status)])
        if "content" not in described:
            assert not body
            return None
        media_type, content = headers.get_content_type(), described["content"]
        if media_type not in content:
            assert "*/*" in content
        elif media_type.endswith("json"):
            self.check_value(content[media_type]["schema"], value := strict_json(body))
            return value

    def call(self, method, path, operation):
        target, body, headers, query = self.request_for(path, operation)
        connection = self.daemon.send(method, f"{target}?{urlencode(query)}", body, headers)
        try:
            response = connection.getresponse()
            is_stream = response.headers.get_content_type() == "text/event-stream"
            text = b"" if is_stream else response.read()
            value = self.check_reply(operation, response.status, response.headers, text)
            if is_stream and "{id}" in path:
                data = next(line for line in response if line.startswith(b"data: "))
                self.check_value({"$ref": "#/components/schemas/Job"}, strict_json(data[6:]))
        except Exception:
            print(method, target, query, headers, body)
            raise
        finally:
            connection.close()
        self.answered[method, path, response.status // 100] += 1
        if body and response.status < 300 and "id" in value:
            self.ids.append(value["id"])
            if len(self.ids) > MOST_JOBS:
                self.daemon.delete(f"/v1/jobs/{self.ids.pop(0)}")

    def call_any(self):
        weights = [
            12 if "requestBody" in o else 2 if "{" in p else 1 for _, p, o in self.operations
        ]
        self.call(*self.chance.choices(self.operations, weights)[0])


def test_generated_requests(tmp_path, size, seed, report):
    daemon = Daemon(tmp_path, *LIMITS)
    try:
        caller = Caller(daemon, seed)
        for _ in range(size(500, 20000)):
            caller.call_any()
    finally:
        daemon.stop()
    assert all(caller.answered[method, path, 2] for method, path, _ in caller.operations)
    total = sum(caller.answered.values())
    refused = sum(count for key, count in caller.answered.items() if key[2] == 4)
    report(f"{total} requests on {len(caller.operations)} routes, {refused} of them refused")
