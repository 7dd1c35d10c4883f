# Build from the repository's root: docker build --file docker/Dockerfile --tag winnow .
FROM python:3.11-slim

RUN pip install --no-cache-dir uv \
    && useradd --create-home --uid 1000 winnow \
    && install --directory --owner winnow /data
COPY pyproject.toml README.md LICENSE /src/
COPY winnow /src/winnow
COPY docker/healthcheck.py /src/healthcheck.py
RUN uv pip install --system --no-cache --compile-bytecode --torch-backend=cpu /src

USER winnow
WORKDIR /home/winnow
ENV WINNOW_STATE_DIR=/data/state HF_HOME=/data/models
VOLUME /data
EXPOSE 9090
HEALTHCHECK --start-period=30s CMD ["python", "/src/healthcheck.py", "9090"]
CMD ["winnow", "serve", "--host", "0.0.0.0", "--port", "9090"]
