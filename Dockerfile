# docker build --tag nextstop .    docs/installing.md says how to run it.
FROM python:3.11-slim

# PyTorch's CPU build. For its CUDA build: --build-arg PIP_EXTRA_INDEX_URL=
ARG PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu

COPY pyproject.toml constraints.txt README.md LICENSE /opt/source/
COPY platform /opt/source/platform
COPY rllib_ext /opt/source/rllib_ext
COPY serve /opt/source/serve
RUN python3 -m venv /opt/nextstop \
    && cd /opt/source \
    && /opt/nextstop/bin/pip wheel --quiet --no-cache-dir --no-deps . \
    && /opt/nextstop/bin/pip install --quiet --no-cache-dir --only-binary :all: --constraint constraints.txt ./*.whl
RUN install --directory --owner 10001 --group 10001 --mode 700 /data

# Compiled kernels are kept under HOME, so only the first start waits for them.
ENV PATH=/opt/nextstop/bin:/usr/local/bin:/usr/bin:/bin HOME=/data USER=nextstop
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["nextstop"]
CMD ["serve", "runs/city", "--state", "live", "--keys", "keys", "--host", "0.0.0.0"]
