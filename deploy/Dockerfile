# NOT RUN: this recipe has never been built. Tests check only that its paths, flags and variables exist.
#
#   docker build -f deploy/Dockerfile --build-arg GAME=examples/arena -t mygame:1 .

FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY cellengine cellengine
COPY cells cells
COPY examples/platformer examples/platformer
COPY prefabs prefabs
COPY renderers renderers
COPY systems systems
RUN python -m venv /venv && /venv/bin/pip install --no-cache-dir --only-binary :all: -c constraints.txt ".[cluster]"

FROM python:3.11-slim
ARG GAME=examples/arena
COPY --from=build /venv /venv
COPY $GAME /game
RUN useradd --uid 10001 game && install -d -o game /data /cache
USER 10001
ENV PATH=/venv/bin:$PATH CELLENGINE_CACHE=/cache XDG_DATA_HOME=/data
# Without CELLENGINE_CLUSTER the database is a SQLite file in this folder, as is the index that finds it.
WORKDIR /data
VOLUME /data
EXPOSE 8765
# The exec form, so that SIGTERM reaches the server and not a shell.
ENTRYPOINT ["cellengine", "serve", "/game", "--host", "0.0.0.0", "--log-format", "json"]
