# Any image with Python 3.12 or later as python3, and its venv module.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
COPY . /source
RUN python3 -m venv /opt/wiretape \
    && /opt/wiretape/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM ${BASE}
COPY --from=build /opt/wiretape /opt/wiretape
# The CA has a volume of its own: a store gets shared, and a private key must not go with it.
RUN mkdir /store /ca \
    && chown 10001:10001 /store /ca \
    && chmod 700 /ca
# This address needs WIRETAPE_TOKEN, which has no default: one that is built in would be known to everyone.
ENV PATH=/opt/wiretape/bin:$PATH \
    WIRETAPE_STORE=/store \
    WIRETAPE_HOME=/ca \
    WIRETAPE_LISTEN=0.0.0.0:8080
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /store
VOLUME ["/store", "/ca"]
EXPOSE 8080
# http.client, because urllib would follow a proxy variable that is meant for the provider's side.
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s CMD ["python3", "-I", "-c", "import http.client, os, sys; tap = http.client.HTTPConnection('127.0.0.1', int(os.environ['WIRETAPE_LISTEN'].rpartition(':')[2]), timeout=4); tap.request('GET', '/_wiretape/health'); sys.exit(tap.getresponse().status != 200)"]
ENTRYPOINT ["wiretape"]
CMD ["record"]
