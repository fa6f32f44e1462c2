import pytest

from vouchdesk_server.settings import SettingsError, load_settings


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("VOUCHDESK_HOME", str(tmp_path))
    return tmp_path / "config.toml"


def test_flags_beat_variables_which_beat_the_file(config, monkeypatch):
    text = "grpc_port = 1\r\nworkers = 1\r\nqueue_size = 1\r\n[limits]\r\nmax_seconds = 60\r\n"
    config.write_text(text, encoding="utf-8-sig")
    monkeypatch.setenv("VOUCHDESK_GRPC_PORT", "2")
    monkeypatch.setenv("VOUCHDESK_WORKERS", "2")
    monkeypatch.setenv("VOUCHDESK_LIMITS__MAX_BYTES", "99")
    found = load_settings(grpc_port=3, workers=None)
    assert (found.grpc_port, found.workers, found.queue_size) == (3, 2, 1)
    assert (found.limits.max_seconds, found.limits.max_bytes) == (60, 99)
    assert found.host == "127.0.0.1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("grcp_port = 1", "grcp_port: there is no such setting"),
        ("[limits]\nmax_byte = 1", "limits.max_byte: there is no such setting"),
        ("[limits]\nmax_bytes = 0", "max_bytes must be above 0"),
        ("workers = 0", "workers: Input should be greater"),
        ("host = 127.0.0.1", "line 1"),
    ],
)
def test_a_wrong_setting_is_named(config, text, cause):
    config.write_text(text)
    with pytest.raises(SettingsError, match=cause):
        load_settings()
