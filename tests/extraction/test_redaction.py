"""Every secret here is made up, and put together at run time so that no scanner finds one in this file."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_extraction.redaction import MARK, redact

TURNS = Path(__file__).parents[3] / "shared" / "data" / "unlabelled-turns.jsonl"
HASH = "3f2a9c1" + "0be4d57a8c" * 3 + "e61"
UUID = "0b7e5c1a-93d4-4f62-8a1e-5c7d9e2f4b60"
WORD = "plum" + "7Tree"


def noise(length):
    return ("q7Zk" + "R2vX" + "m9Tb" + "4WcH") * (length // 16) + "n5LpD8sJ3yFg6VeA"[: length % 16]


KEYS = [
    "sk-" + "ant-api03-" + noise(60),
    "sk-" + "proj-" + noise(48),
    "gh" + "p_" + noise(36),
    "github" + "_pat_" + noise(60),
    "gh" + "o_" + "A" * 36,
    "gl" + "pat-" + noise(20),
    "AK" + "IA" + noise(16).upper(),
    "AI" + "za" + noise(35),
    "xo" + "xb-1234567890-1234567890-" + noise(24),
    "sk" + "_live_" + noise(24),
    "hf" + "_" + noise(34),
    "np" + "m_" + noise(36),
    "ey" + "J" + noise(20) + ".eyJ" + noise(30) + "." + noise(43),
    # These only the library knows.
    "SG" + "." + noise(22) + "." + noise(43),
    "sq0" + "csp-" + noise(43),
    "S" + "K" + HASH[:32],
    "M" + noise(23) + "." + noise(6) + "." + noise(38),
    HASH[:32] + "-" + "us12",
]
PLACES = [
    ("postgres://app:{}@db.internal:5432/shop", WORD),
    ("redis://:{}@cache", "letmein"),
    ("mongodb+srv://app:{}@cluster.example.com/x", "p@ss/w0rd#1"),
    ("https://{}@example.com/shop.git", noise(30)),
    ("https://example.com/map?key={}&zoom=3", noise(30)),
    ("DB_PASSWORD={}", "letmein"),
    ("export DB_PASS={} && make", WORD),
    ("PGPASSWORD={} psql", "letmein"),
    ("Server=db;Password={};Pooling=true", WORD),
    ('password = "{}"', "correct horse battery"),
    ('{{"client_secret": "{}", "id": 3}}', noise(24)),
    ('{{\\"password\\": \\"{}\\"}}', WORD),
    ("db:\n  password: {}\n  port: 5432", "letmein"),
    ("**Password:** {}", WORD),
    ("apiKey: '{}',", noise(24)),
    ("API_KEY={}", HASH),
    ("API_TOKEN={}", "only-plain-words"),
    ("ADMIN_PASSWORD={}", "my.old.password"),
    ("api_key={}", "qwhzkvbrtxmplsdn"),
    ("login admin, pw: {}", WORD),
    ('session_token = "{}"', noise(900)),
    ("SERVICE_TOKEN={}", UUID),
    ("aws_secret_access_key = {}", noise(20) + "/" + noise(19)),
    ("MAPS_KEY={}", noise(24)),
    ("Authorization: Bearer {}", noise(32)),
    ("Authorization: Basic {}", noise(22) + "=="),
    ("curl -s -u admin:{} https://example.com", "letmein"),
    ("mysql -u root -p{} shop", WORD),
    ("deploy --password {} --yes", WORD),
    ("deploy --token={}", noise(20)),
    ("CREATE USER app WITH PASSWORD '{}';", "letmein"),
    ("The password is {}.", WORD),
    ("The staging password is {}, by the way.", "Tr0ub4dor&3"),
    ("The admin password is {} for now", "S3cret!Pass"),
    ("The password for the staging database is {} until Friday.", WORD),
    ("my password is `{}`", "letmein"),
    ("The wifi password is {}.", "sunflower"),
    ("Log in as admin with password {}.", WORD),
    ("The passphrase is {}.", "correct-horse-battery-staple"),
    ("We changed the password to {} today.", WORD),
    ("Our API key is {}.", noise(24)),
    ("Use token {} for the sandbox.", noise(24)),
    ("Das Passwort ist {}.", WORD),
    ("数据库密码是{}，不要提交", WORD),
    ("비밀번호는 {} 입니다", WORD),
    ("Das Passwort lautet {} seit heute", "Größe" + "2024!x"),
    ("the **password** is **{}", WORD),
    ("the `DB_PASSWORD` is `{}`", WORD),
    ("the password I set is {}", WORD),
    ("use {} as the root password", WORD),
    ("the credentials for the dashboard are admin / {}", WORD),
    ("the PIN is {}", "482913"),
    ("the weather key is {}", HASH[:32]),
    ("here's my key: {}", noise(32)),
    ("DB_PASSWORD_PRODUCTION={}", WORD),
    ("MAPS_KEY_LIVE={}", noise(24)),
    ("DEPLOY_PAT={}", noise(24)),
    ("- name: DB_PASSWORD\n  value: {}", WORD),
    ('{{"name": "API_TOKEN", "value": "{}"}}', noise(24)),
    ('<add key="ApiKey" value="{}" />', noise(24)),
    ("define('DB_PASSWORD', '{}');", WORD),
    ('source.setPassword("{}")', WORD),
    ('get(url, auth=("bob", "{}"))', WORD),
    ("| DB_PASSWORD | {} |", WORD),
    ("the password is:\n```\n{}\n```", WORD),
    ("gh secret set NPM_TOKEN --body {}", noise(24)),
    ("bob:{}@tcp(db:3306)/shop", WORD),
    ("jdbc:oracle:thin:scott/{}@db:1521", WORD),
    ("Cookie: {}", "theme=dark; sessionid=" + noise(24)),
    ("mongosh -u root -p {} shop", WORD),
    ("requirepass {}", WORD),
]
HARMLESS = [
    f"Fixed in {HASH}, see {UUID} and /srv/shop/config/secrets/password_reset.py.",
    f"The cache key is {HASH}.",
    f"The idempotency key: {UUID}",
    "The password is hashed with argon2id before it is stored.",
    "The password is required.",
    "The password is wrong.",
    "The password is bcrypt-hashed, and the token is base64-encoded.",
    "Passwords must be 12+ characters; the password reset token expires after 24h.",
    "The token budget is 100000 and max_tokens=4096.",
    "The password is in 1Password.",
    "The password is `DB_PASSWORD` in the environment.",
    "Send a Bearer token in the Authorization header.",
    "def login(user: str, password: str) -> Token:",
    "connect(password=password, token=self.token)",
    'password = os.environ["DB_PASSWORD"]',
    "const apiKey = process.env.API_KEY_V2;",
    "DB_PASSWORD=${DB_PASSWORD} API_KEY=<your-key> TOKEN=$GITHUB_TOKEN",
    "postgres://app:${PASSWORD}@db/shop and http://localhost:8080/@me and git@example.com:shop.git",
    "https://example.com:8443?mail=dev@example.com",
    "private_key: /etc/ssl/private/shop2.pem and PWD=/home/dev",
    "Our sk-learn-compatible-estimators and task-1234567890123456789012 stay.",
    "Wrap it in `<private>` to keep it out.",
    "The file starts with -----BEGIN " + "PRIVATE KEY----- and must never be committed.",
    "The last pass: cleanup",
    "Auth: OAuth2/OIDC",
    "密码必须加密存储",
    "密码是至少12个字符",
    "Пароль - обязательныйпараметр",
    "The secret is k8s/overlays/prod, and auth: next-auth@5.0.0",
    f"The partition key is {UUID}, and the public key is {noise(32)}.",
    '["password", "email"] and | password | varchar(255) |',
    "Argon2id is the default password hasher.",
    "The login is localhost:3000/login.",
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
@pytest.mark.parametrize("place", ["{}", "Deploy with {} today.", 'run("{}")', "密钥{}在这里", "X={}\n"])
def test_a_key_goes_wherever_it_stands(key, place):
    assert redact(place.format(key)) == place.format(MARK)


@pytest.mark.parametrize(("place", "secret"), PLACES, ids=[place for place, _ in PLACES])
def test_a_secret_is_known_by_its_place(place, secret):
    assert redact(place.format(secret)) == place.format(MARK)


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_about_secrets_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", " "])
@pytest.mark.parametrize("closed", [True, False])
def test_a_private_key_goes_whole(line_end, closed):
    label = "RSA PRIVATE" + " KEY-----"
    rows = [f"-----BEGIN {label}", noise(64), noise(64), noise(20) + "==", *[f"-----END {label}"] * closed]
    assert redact(f"Here: {line_end.join(rows)}\nThanks.") == f"Here: {MARK}\nThanks."


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a <private>b\nc</private> d <PRIVATE>e</Private> f", "a {0} d {0} f"),
        ("a <private>b <private>c</private> d</private> e", "a {0} e"),
        ("a <private>b\n\nc", "a {0}"),
    ],
)
def test_private_spans(text, left):
    assert redact(text) == left.format(MARK)


@pytest.mark.parametrize("sign", "\u00ad\u200b\u200d\u2060\ufeff")
def test_an_invisible_sign_hides_no_secret(sign):
    assert redact(f"pass{sign}word = 'kT7vq2{sign}Lm9xPz4'") == f"password = '{MARK}'"
    harmless = f"A long{sign}word and a family, 👩\u200d👧"
    assert redact(harmless) == harmless


def test_the_secret_beside_an_aws_key_id_goes_too():
    assert redact(f"AK{'IA'}{noise(16).upper()} at {HASH[:7]} with {noise(40)}") == f"{MARK} at {HASH[:7]} with {MARK}"


def test_lines_can_keep_their_numbers():
    assert redact("a <private>b\nc</private>\nd", keep_lines=True) == f"a {MARK}\n\nd"


PARTS = [*KEYS, WORD, MARK, "password", "token", " is ", "<private>", "</private>", "://", *"=:@\"'` \n.x"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_redacting_twice_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once


@pytest.mark.parametrize("start", ["password=", "token is "])
def test_a_value_of_a_megabyte_goes(start):
    assert redact(start + "a7Z" + "a" * 2**20 + "9") == start + MARK


def test_ordinary_text_does_not_load_the_library():
    script = f"import sys, ck_extraction.redaction as r; r.redact('See {HASH}'); print('detect_secrets' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.skipif(not TURNS.is_file(), reason="needs ../shared/data/unlabelled-turns.jsonl")
def test_real_dialogue_without_secrets_is_left_alone():
    texts = [json.loads(line)["text"] for line in TURNS.read_text().splitlines()]
    assert sum(redact(text) != text for text in texts) <= len(texts) / 1000
