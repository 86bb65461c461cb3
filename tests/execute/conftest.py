import pytest


@pytest.fixture(params=["linux-aarch64", "arm64-v8a"])
def build_on_each_system(request):
    """Builds, and returns the last package. Without Android's libraries, that is not run."""
    abi = request.param
    command = request.getfixturevalue("wheelforge" if abi == "linux-aarch64" else "android")

    def build(*arguments):
        result = command("build", "--abi", abi, "--json", *arguments)
        package = result.json()["packages"][-1]
        assert "kept from the compiler" not in result.err
        runnable = abi == "linux-aarch64" or "WHEELFORGE_ANDROID_ROOT" in command.env
        assert package["test"] == "passed" or not runnable
        return package

    return build
