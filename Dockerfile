# For GPU servers and plain CPUs alike: PyPI's torch brings its own CUDA libraries, so the host
# needs only NVIDIA's driver and container toolkit. docs/scale.md shows how to run it.
FROM python:3.11-slim

# The image has no C compiler, which torch would need to send products to Triton.
ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    TORCH_DISABLE_NATIVE_JIT=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
WORKDIR /app

# The pinned dependencies, in a layer that changes only with these two files.
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
e = p['optional-dependencies']; print(*p['dependencies'], *e['pipeline'], *e['cluster'], sep='\n')" \
        > /tmp/requirements.txt \
    && pip install --constraint constraints.txt --requirement /tmp/requirements.txt \
    && rm /tmp/requirements.txt

# There is no .git here, DVC's cache goes with the results, and any user id may run the stages.
COPY . .
RUN pip install --no-deps --editable . \
    && mkdir -p private results mlruns \
    && dvc config --local core.no_scm true \
    && dvc config --local cache.dir /app/results/.dvc-cache \
    && useradd --uid 1000 --no-create-home fairgain \
    && rm -rf .dvc/tmp \
    && chmod a+rwX . .dvc data.dvc private results mlruns

ENV HOME=/tmp \
    USER=fairgain \
    NUMBA_CACHE_DIR=/tmp/numba \
    DVC_SITE_CACHE_DIR=/tmp/dvc
USER 1000
# No VOLUME: buildah 1.28 can mount its empty folder in place of the one that `-v` names.
CMD ["dvc", "repro"]
