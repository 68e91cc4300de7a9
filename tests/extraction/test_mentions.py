import pytest

from ck_extraction.mentions import mentions
from ck_extraction.reasons import reasons


@pytest.mark.parametrize(
    ("text", "files", "symbols"),
    [
        ("See ./src/db.py:12 and the Dockerfile.", ("src/db.py", "Dockerfile"), ()),
        ("Call retry() or `Store.open`, not get_user.", (), ("retry", "Store.open", "get_user")),
        ("MAX_SIZE is in `app_config.toml`, read by loadConfig", ("app_config.toml",), ("MAX_SIZE", "loadConfig")),
        ("Node.js and/or GitHub, e.g. https://example.com/a_b.py on macOS", (), ()),
        (
            "app/(shop)/[id]/+page.svelte and docs/Übersicht.md",
            ("app/(shop)/[id]/+page.svelte", "docs/Übersicht.md"),
            (),
        ),
        ("It reads process.env (see [a.md])", ("a.md",), ()),
        ("修改src/a.go文件", ("src/a.go",), ()),
    ],
)
def test_files_and_symbols(text, files, symbols):
    assert mentions(text) == (files, symbols)


@pytest.mark.parametrize(
    ("text", "because", "instead_of"),
    [
        ("We'll use Postgres instead of MySQL because we need JSONB.", ["we need JSONB"], ["MySQL"]),
        ("Since the request timed out, we queue exports.", ["the request timed out"], []),
        ("We switched from npm to pnpm to avoid phantom packages.", ["to avoid phantom packages"], ["npm"]),
        ("Rather than polling the bucket, listen for events.", [], ["polling the bucket"]),
        ("Because the API is slow, responses are cached.", ["the API is slow"], []),
        ("Chose SQLite over Postgres as it's one file.", ["it's one file"], ["Postgres"]),
        ("Dropped Moment in favor of Luxon b/c it is unmaintained", ["it is unmaintained"], ["Moment"]),
        ("Use a queue instead of e.g. cron jobs to keep the order.", ["to keep the order"], ["e.g. cron jobs"]),
        ("Pin it, otherwise the wheels break.", ["the wheels break"], []),
        ("Unless told otherwise, use UTC everywhere.", [], []),
        ("The fix, open since Monday morning, is due to land at noon.", [], []),
        ("It has been so since 2019 at least.", [], []),
        ("我们用Redis而不是Memcached，因为需要持久化。", ["需要持久化"], ["Memcached"]),
    ],
)
def test_reasons_are_the_speakers_words(text, because, instead_of):
    assert reasons(text) == (*(("because", w) for w in because), *(("instead_of", w) for w in instead_of))
