from vouchdesk_server.cli import app

app(prog_name="vouchdesk")
