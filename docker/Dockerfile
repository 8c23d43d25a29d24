# Build from the repository's root: docker build --file docker/Dockerfile .

FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/reid
ENV PATH=/opt/reid/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/requirements-dev.txt
WORKDIR /source
COPY requirements-dev.txt .
# PyPI's torch brings CUDA's libraries with it.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
COPY . .
RUN pip install .

FROM python:3.11-slim-bookworm
# A new volume takes the owner and the mode of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home reid && install -d -o reid -g reid -m 700 /data /weights
COPY --from=build /opt/reid /opt/reid
ENV PATH=/opt/reid/bin:$PATH \
    REID_DATA_DIR=/data \
    HF_HOME=/weights/huggingface \
    NUMBA_CACHE_DIR=/weights/kernels
USER 10001
VOLUME /data /weights
EXPOSE 8000
HEALTHCHECK --start-period=10m --timeout=10s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
CMD ["reid", "serve", "--host", "0.0.0.0"]
