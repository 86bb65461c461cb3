"""CMake, Meson and autotools. A library is installed into the work folder's out/."""

from __future__ import annotations

from wheelforge.buildenv.prefixes import INSTALL_PREFIX
from wheelforge.drivers.context import BuildContext
from wheelforge.system.atomic import remove


def build_with_cmake(context: BuildContext) -> None:
    build, recipe = context.workspace.build, context.spec.body.build
    configure = [
        *("cmake", "-S", str(context.project), "-B", str(build), "-G", "Ninja"),
        *("-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_INSTALL_LIBDIR=lib"),
        f"-DCMAKE_INSTALL_PREFIX={INSTALL_PREFIX}",
        f"-DCMAKE_TOOLCHAIN_FILE={context.variable('cmake_toolchain')}",
    ]
    _configure_once(context, [*configure, *context.arguments])
    context.run(["ninja", "-C", build, f"-j{context.variable('jobs')}", *recipe.targets])
    if recipe.install_targets:
        context.run(["ninja", "-C", build, *recipe.install_targets], env=_destination(context))
    elif context.spec.is_library:
        context.run(["cmake", "--install", build], env=_destination(context))


def build_with_meson(context: BuildContext) -> None:
    build = context.workspace.build
    context.workspace.once(
        "meson", lambda: context.environment.python.install([context.spec.toolchain.meson])
    )
    configure = [
        *("meson", "setup", str(build), str(context.project)),
        *("--buildtype=release", "--wrap-mode=nodownload", "--libdir=lib"),
        f"--prefix={INSTALL_PREFIX}",
        f"--cross-file={context.variable('meson_cross')}",
    ]
    _configure_once(context, [*configure, *context.arguments])
    context.run(
        ["ninja", "-C", build, f"-j{context.variable('jobs')}", *context.spec.body.build.targets]
    )
    if context.spec.is_library:
        context.run(["meson", "install", "-C", build, "--no-rebuild"], env=_destination(context))


def build_with_autotools(context: BuildContext) -> None:
    build, recipe = context.workspace.build, context.spec.body.build
    configure = [
        # A relative path keeps the work folder's name out of the binaries and of the cache keys.
        *("sh", f"../{(context.project / 'configure').relative_to(context.workspace.root)}"),
        *("--build=x86_64-pc-linux-gnu", f"--host={context.variable('triple')}"),
        *(f"--prefix={INSTALL_PREFIX}", f"--libdir={INSTALL_PREFIX}/lib"),
    ]
    # ccache cannot keep a probe that links or fails, and adds a quarter to the time of the script.
    _configure_once(context, [*configure, *context.arguments], CCACHE_DISABLE="1")
    context.run(["make", f"-j{context.variable('jobs')}", *recipe.targets], cwd=build)
    if install := recipe.install_targets or ["install"] * context.spec.is_library:
        context.run(["make", f"DESTDIR={context.workspace.out}", *install], cwd=build)


def _configure_once(context: BuildContext, command: list[str], **env: str) -> None:
    def configure() -> None:
        # What an interrupted configure left may hold the results of probes that were killed.
        remove(context.workspace.build)
        context.workspace.build.mkdir()
        context.run(command, cwd=context.workspace.build, env=env)

    context.workspace.once("configure", configure)


def _destination(context: BuildContext) -> dict[str, str]:
    return {"DESTDIR": str(context.workspace.out)}
