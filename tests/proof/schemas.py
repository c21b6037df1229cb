"""Values drawn from the schemas of an OpenAPI document, and checks of values against them."""

import jsonschema

NUMBERS = [0, 1, 2, 3, 5, 8, 20, -1, 0.5, 0.01, 1e-300, 1e9, 2**31, 2**53, 1e300]
TEXTS = ["", "a", "b", "x", "0", "u", "energy", "x^2", "normal(0, 1)", "é\u2028😀", '"\\\n', "%s/.."]
ANYTHING = [None, True, -1, 1.5, 2**64, "", "text", "x" * 300, [], [[]], [None], {}, {"a": {}}]


class Schemas:
    def __init__(self, document, chance):
        self.document, self.chance, self.validators = document, chance, {}

    def resolve(self, node):
        if "$ref" not in node:
            return node
        found = self.document
        for step in node["$ref"].split("/")[1:]:
            found = found[step]
        return self.resolve(found)

    def validator(self, schema):
        if repr(schema) not in self.validators:
            whole = schema | {"components": self.document["components"]}
            self.validators[repr(schema)] = jsonschema.Draft202012Validator(whole)
        return self.validators[repr(schema)]

    def choices(self, schema):
        """The schemas that it is a union of."""
        schema = self.resolve(schema)
        parts = schema.get("anyOf") or schema.get("oneOf")
        return [leaf for part in parts for leaf in self.choices(part)] if parts else [schema]

    def number(self, schema, kind):
        low = schema.get("minimum", schema.get("exclusiveMinimum", -1e308))
        high = schema.get("maximum", schema.get("exclusiveMaximum", 1e308))
        fitting = [n for n in NUMBERS if low <= n <= high and (kind == "number" or n == int(n))]
        return self.chance.choice(
            fitting[:6] if self.chance.random() < 0.6 else fitting + [low, high]
        )

    def draw(self, schema):
        """A value that is valid, or lies on an excluded bound."""
        chance = self.chance
        schema = chance.choice(self.choices(schema))
        if "enum" in schema or "const" in schema:
            return chance.choice(schema.get("enum") or [schema["const"]])
        kinds = schema.get("type", ["number", "string", "null"])
        kind = kinds if isinstance(kinds, str) else chance.choice(kinds + kinds[:1] * 3)
        if kind == "object":
            fields, others = schema.get("properties", {}), schema.get("additionalProperties")
            names = [n for n in fields if n in schema.get("required", ()) or chance.random() < 0.15]
            extra = {chance.choice(TEXTS): self.draw(others)} if isinstance(others, dict) else {}
            return {name: self.draw(fields[name]) for name in names} | extra
        if kind == "array":
            return [self.draw(schema.get("items", {})) for _ in range(chance.randrange(5))]
        if kind in ("number", "integer"):
            return self.number(schema, kind)
        return chance.choice({"string": TEXTS, "boolean": [True, False], "null": [None]}[kind])

    def nearly(self, schema):
        return self.chance.choice(ANYTHING) if self.chance.random() < 0.15 else self.draw(schema)

    def vary(self, value, schema):
        """A copy of an object with one field, at any depth, drawn afresh, spoiled or left out."""
        fitting = [
            choice["properties"]
            for choice in self.choices(schema)
            if "properties" in choice and value.keys() <= choice["properties"].keys()
            if all(
                value.get(tag) in choice["properties"].get(tag, {}).get("enum", [value.get(tag)])
                for tag in ("type", "kind")
            )
        ]
        fields = self.chance.choice(fitting or [dict.fromkeys(value or "a", {})])
        name = self.chance.choice([*fields, *value, *value])
        if isinstance(value.get(name), dict) and self.chance.random() < 0.8:
            return value | {name: self.vary(value[name], fields[name])}
        if self.chance.random() < 0.1:
            return {key: item for key, item in value.items() if key != name}
        return value | {name: self.nearly(fields[name])}
