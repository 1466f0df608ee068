# From the repository's root:  docker build -f deploy/Dockerfile -t guardrail:0.1.0 .
ARG PYTHON=3.11

# This stage has a compiler, for the core and for any dependency that has no wheel.
FROM python:${PYTHON}-bookworm AS build
# Any of ner, claims and pdf, joined by commas. pdf brings PyMuPDF, which is under the AGPL.
ARG EXTRAS=""
WORKDIR /source
COPY . .
ENV GUARDRAIL_MUST_COMPILE=1
RUN python -m venv /opt/guardrail \
    && /opt/guardrail/bin/pip install --no-cache-dir --constraint requirements.lock \
        ".${EXTRAS:+[$EXTRAS]}"

FROM python:${PYTHON}-slim-bookworm
ARG EXTRAS=""
RUN case "$EXTRAS" in *pdf*) \
        apt-get update \
        && apt-get install --yes --no-install-recommends tesseract-ocr tesseract-ocr-eng \
        && rm -rf /var/lib/apt/lists/* ;; \
    esac
RUN useradd --uid 10001 --user-group --create-home guardrail \
    && install -d -o guardrail -g guardrail /home/guardrail/.cache
COPY --from=build /opt/guardrail /opt/guardrail

# Inside a container, loopback would keep out the probes and Prometheus.
ENV PATH=/opt/guardrail/bin:$PATH \
    HOME=/home/guardrail \
    GUARDRAIL_HTTP__HOST=0.0.0.0 \
    GUARDRAIL_HTTP__PORT=8080
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /home/guardrail
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s CMD ["python", "-c", \
    "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.environ['GUARDRAIL_HTTP__PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["guardrail"]
CMD ["run", "-c", "/etc/guardrail/guardrail.yaml"]
