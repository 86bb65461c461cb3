"""Runs Bazel with the toolchain that `buildenv.bazel` rendered."""

from __future__ import annotations

from wheelforge.buildenv.bazel import bazelrc
from wheelforge.drivers.context import BuildContext


def build_with_bazel(context: BuildContext) -> None:
    # The project's own .bazelrc is read first, so ours overrides it.
    startup = ["--nosystem_rc", "--nohome_rc", f"--bazelrc={bazelrc(context.workspace)}"]
    # conda-forge's `bazel` is a script that splits arguments and moves the output into its prefix.
    startup.append(f"--output_user_root={context.workspace.build / 'bazel'}")
    pinned = []
    for name in context.spec.body.extra_sources:
        (context.workspace.extra(name) / "WORKSPACE").touch()  # Bazel's own downloads get one too
        pinned.append(
            f"--override_repository={name.replace('-', '_')}={context.workspace.extra(name)}"
        )
    targets = context.spec.body.build.targets
    context.run(["bazel-real", *startup, "build", *pinned, *context.arguments, "--", *targets])
