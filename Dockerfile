FROM python:3.13-slim AS build
RUN python -m venv /opt/migscaler
WORKDIR /src
COPY requirements.txt .
RUN /opt/migscaler/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md NOTICE ./
COPY third_party third_party
COPY cloudprovider cloudprovider
COPY providers providers
COPY migscaler migscaler
RUN /opt/migscaler/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
COPY --from=build /opt/migscaler /opt/migscaler
ENV PATH=/opt/migscaler/bin:$PATH
# Otherwise glibc gives threads an arena each, and none reuses what another has freed.
ENV MALLOC_ARENA_MAX=2
USER 65532:65532
EXPOSE 8086 8087
ENTRYPOINT ["migscaler"]
CMD ["serve", "--config", "/etc/migscaler/config.yaml"]
