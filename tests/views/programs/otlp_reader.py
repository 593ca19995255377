"""Prints an OTLP request, from standard input, as OpenTelemetry's own schema reads it."""

import gzip
import json
import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2

request = profiles_service_pb2.ExportProfilesServiceRequest.FromString(
    gzip.decompress(sys.stdin.buffer.read())
)
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size, "some fields are not in the schema"
json.dump(json_format.MessageToDict(request, preserving_proto_field_name=True), sys.stdout)
