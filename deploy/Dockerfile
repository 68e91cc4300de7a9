# An always-on member. Build it from the repository's root: docker build -f deploy/Dockerfile -t ck-node:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/ck-node && /opt/ck-node/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /data --no-create-home ck && install -d -o ck -g ck -m 700 /data
COPY --from=build /opt/ck-node /opt/ck-node
ENV PATH=/opt/ck-node/bin:$PATH \
    HOME=/data \
    CK_HOME=/data/node \
    HF_HOME=/data/models \
    CK_DISCOVERY=off
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 7477
HEALTHCHECK --start-period=60s CMD ["ck-node", "ping"]
ENTRYPOINT ["ck-node"]
CMD ["serve"]
