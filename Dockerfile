# docker build -t pdebench .
# docker run --rm --shm-size=1g --user "$(id -u):$(id -g)" -v "$PWD/runs:/pdebench/runs" pdebench
# podman run --rm --shm-size=1g --userns=keep-id --user "$(id -u):$(id -g)" -v "$PWD/runs:/pdebench/runs:Z" pdebench
# docker run --rm -p 127.0.0.1:4242:4242 pdebench pdebench serve --host 0.0.0.0
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS environment
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-pip
# Trust what the base trusts, so that the build works behind a site's own certificate authority.
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt PIP_CERT=/etc/ssl/certs/ca-certificates.crt
COPY environment.yml scripts/create-environment scripts/create_with_rattler.py /setup/
RUN /setup/create-environment /setup/environment.yml /opt/env && rm -rf /root/.cache

FROM ${BASE}
COPY --from=environment /opt/env /opt/env
# First on PATH, because forms are compiled with whichever gcc is found there.
ENV PATH=/opt/env/bin:$PATH PYTHONNOUSERSITE=1 LANG=C.UTF-8
COPY pyproject.toml README.md /source/
COPY pdebench /source/pdebench
# The catalogue ships these in the package.
COPY examples /source/examples
COPY meshes/aquifer.msh /source/meshes/
COPY meshes /pdebench/meshes
COPY runs examples /pdebench/examples/
# Any --user may write to runs/ and to the home folder, where compiled code is cached.
RUN pip install --no-cache-dir --no-deps --no-build-isolation /source \
    && rm -r /source \
    && chmod -R a+rX /pdebench \
    && install -d -m 1777 /pdebench/runs /home/pdebench \
    && useradd --uid 1000 --no-create-home --home-dir /home/pdebench pdebench
ENV HOME=/home/pdebench
USER 1000
WORKDIR /pdebench
CMD ["pdebench", "reproduce"]
