# Build from the repository's root: docker build --file docker/Dockerfile .

FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/reid
ENV PATH=/opt/reid/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/requirements-dev.txt
WORKDIR /source
COPY requirements-dev.txt .
# pip's usual torch brings some 5 GB of CUDA libraries. To have them: --build-arg CUDA=1
ARG CUDA=0
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
RUN [ "$CUDA" = 1 ] \
    || pip install --no-deps --retries 0 --timeout 10 --index-url "$TORCH_CPU_INDEX" torch \
    || echo "No CPU build of torch came from $TORCH_CPU_INDEX. Taking pip's usual one."
COPY . .
RUN pip install .

FROM python:3.11-slim-bookworm
# A new volume takes the owner and the mode of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home reid && install -d -o reid -g reid -m 700 /data /weights
COPY --from=build /opt/reid /opt/reid
ENV PATH=/opt/reid/bin:$PATH \
    REID_DATA_DIR=/data \
    HF_HOME=/weights/huggingface \
    XDG_CACHE_HOME=/weights/cache \
    NUMBA_CACHE_DIR=/weights/kernels
USER 10001
VOLUME /data /weights
EXPOSE 8000
HEALTHCHECK --start-period=10m --timeout=10s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
CMD ["reid", "serve", "--host", "0.0.0.0"]
