"""The server's calls, described once for both clients."""

from vouchdesk._call import Method
from vouchdesk.results import CheckResult
from vouchdesk.v1 import check_pb2, check_pb2_grpc

CHECK = Method(
    lambda channel: check_pb2_grpc.CheckServiceStub(channel).Check,
    check_pb2.CheckRequest,
    CheckResult,
)
