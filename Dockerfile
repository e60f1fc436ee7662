FROM python:3.11-slim
WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt --editable ".[pipeline]" \
    && dvc config --local core.no_scm true
CMD ["dvc", "repro"]
