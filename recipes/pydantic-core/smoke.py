from datetime import datetime

from pydantic_core import SchemaSerializer, SchemaValidator, Url, ValidationError, core_schema

schema = core_schema.typed_dict_schema(
    {
        name: core_schema.typed_dict_field(field)
        for name, field in {
            "id": core_schema.int_schema(gt=0),
            "code": core_schema.str_schema(pattern=r"^\p{Lu}{2}\d+$"),
            "at": core_schema.datetime_schema(),
        }.items()
    }
)
validator = SchemaValidator(schema)
text = f'{{"id":{2**70},"code":"ÅB12","at":"2024-02-29T12:30:00Z"}}'
value = validator.validate_json(text)
leap_day = datetime.fromisoformat("2024-02-29T12:30+00:00")
assert value == {"id": 2**70, "code": "ÅB12", "at": leap_day}
assert SchemaSerializer(schema).to_json(value).decode() == text
assert Url("https://bücher.example/a/../b").host == "xn--bcher-kva.example"

try:
    validator.validate_python({"id": 0, "code": "ab1", "at": "2023-02-29T00:00"})
except ValidationError as error:
    assert [each["loc"] for each in error.errors()] == [("id",), ("code",), ("at",)]
else:
    raise AssertionError("bad input passed")
