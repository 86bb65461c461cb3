"""Only an app has a Java virtual machine. Without one, the module must load and say so."""

try:
    import jnius  # noqa: F401
except RuntimeError as error:
    assert "could not obtain a JNIEnv" in str(error), error
else:
    raise AssertionError("it claims to have found a virtual machine")
