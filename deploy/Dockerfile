ARG BASE_IMAGE=python:3.11-slim

# The requirements are cut out of the project's files first, so that other edits to those files
# leave the large layers below in the cache.
FROM ${BASE_IMAGE} AS requirements
COPY pyproject.toml constraints.txt /
RUN chmod 644 /constraints.txt \
    && grep '^torch==' /constraints.txt >/torch.txt \
    && python -c "import tomllib; toml = tomllib.load(open('/pyproject.toml', 'rb')); \
print(*toml['project']['dependencies'], *toml['build-system']['requires'], sep='\n')" \
    >/requirements.txt

FROM ${BASE_IMAGE} AS dependencies
# HOME and USER serve a container that runs under its owner's user id, which has no name here.
ENV HOME=/tmp USER=fogran NUMBA_CACHE_DIR=/var/cache/numba PYTHONUNBUFFERED=1 \
    PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
ENTRYPOINT ["fogran"]

# PyPI's torch brings 3 GB of CUDA. To have it, set TORCH_INDEX=https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY --from=requirements /torch.txt /opt/fogran/
RUN pip install --no-deps --index-url "${TORCH_INDEX}" -r /opt/fogran/torch.txt

COPY --from=requirements /requirements.txt /constraints.txt /opt/fogran/
RUN pip install -c /opt/fogran/constraints.txt -r /opt/fogran/requirements.txt \
    && echo 'fogran:x:10001:10001::/tmp:/bin/sh' >>/etc/passwd \
    && echo 'fogran:x:10001:' >>/etc/group \
    && mkdir -p -m 1777 /runs "${NUMBA_CACHE_DIR}"

# The model's kernels take long to compile, so they have a layer that depends only on their sources.
FROM dependencies AS kernel-sources
COPY deploy/kernel_sources.py /opt/all/
COPY services/fogran /opt/all/fogran
RUN python -B /opt/all/kernel_sources.py /opt/kernels

# Numba looks kernels up by the source's final path, and reads a cache only where it could also write.
FROM dependencies
COPY --from=kernel-sources /opt/kernels /opt/kernels
RUN cp -r /opt/kernels/fogran "$(python -c 'import site; print(site.getsitepackages()[0])')" \
    && python -B -m fogran.problems.warm \
    && chmod -R a+rwX "${NUMBA_CACHE_DIR}"

# pip also compiles the bytecode. COPY keeps the checkout's modes, which may shut our user out.
COPY . /opt/fogran/
RUN touch /opt/fogran/README.md \
    && chmod -R a+rX /opt/fogran \
    && pip install --no-deps --no-build-isolation /opt/fogran \
    && find /tmp -mindepth 1 -delete
USER 10001:10001
