import yaml

TEXT = """
base: &base {retries: 3, ratio: 0.5}
job:
  <<: *base
  names: [Zoë, "\\u4e16", ~, yes]
"""
BASE = {"retries": 3, "ratio": 0.5}

loaded = yaml.load(TEXT, yaml.CSafeLoader)
assert loaded == {"base": BASE, "job": {**BASE, "names": ["Zoë", "世", None, True]}}
assert yaml.dump({"b": [1, 2], "a": None}, Dumper=yaml.CSafeDumper) == "a: null\nb:\n- 1\n- 2\n"
