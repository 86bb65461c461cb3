from _ruamel_yaml import CParser

events = iter(CParser("[a, 'b c']").get_event, None)
assert [each.value for each in events if type(each).__name__ == "ScalarEvent"] == ["a", "b c"]
