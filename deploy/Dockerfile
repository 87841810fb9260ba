FROM python:3.11-slim
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir uv
COPY . /src
ENV UV_PROJECT_ENVIRONMENT=/opt/ontoscope PATH=/opt/ontoscope/bin:$PATH ONTOSCOPE_HOME=/home/ontoscope
RUN uv sync --project /src --frozen --no-dev --no-editable --no-cache --extra cluster && useradd --uid 1000 --create-home ontoscope
USER ontoscope
ENTRYPOINT ["ontoscope"]
