# wheelforge for machines that cannot build by themselves: macOS, Windows and Linux on ARM.
# NOT RUN: this file has never been built, for want of a container engine. See docs/measurements.md.
FROM --platform=linux/amd64 python:3.13-slim-trixie

# git is for git sources, and the native compiler for Rust's build scripts and other programs that
# a build runs. qemu-user tests the ABIs other than 64-bit ARM.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ git qemu-user \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
COPY recipes /source/recipes
COPY toolchains /source/toolchains
COPY model-harness /source/model-harness
RUN pip install --no-cache-dir /source && rm -rf /source

ENV WHEELFORGE_CACHE=/cache
VOLUME /cache
WORKDIR /project
ENTRYPOINT ["wheelforge"]
