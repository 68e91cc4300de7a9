"""Secrets as people say them. Every one is made up."""

from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_extraction.redaction import MARK, from_root, redact, redact_dialogue, without_user_names

PASSWORDS = ["Autumn2031!", "Kib4na-Pw7", "green-Heron-42", "hunter22", "p@ssW0rd", "S3same!88", "Maple#Leaf9"]
PASSWORD_PLACES = [
    "Use the QA account tester / {} for the dashboard.",
    "Log in to Kibana with ops:{} on staging.",
    "The creds ci/{} work for the mirror.",
    "admin / {}",
    "Staging is root:{} as before.",
    "Sign in as maria@example.com with {} please.",
    "username bob, password {}",
    "user bob pass {}",
    "ssh in as ops using {} and restart it",
    "The router’s password’s {}, keep it.",
    "The password is ‘{}’.",
    "The password is “{}”—do not commit it.",
    "The password is {}—do not commit it.",
    "I changed the password yesterday, it is {} now.",
    "The password, if it asks, is {}.",
    "Type {} when it asks for a password.",
    "Use the passphrase {} for the deploy key.",
    "pwd for the vm is {}",
    "uid=ops pwd={}",
    "the pasword is {}",
    "The office wifi is {}.",
    "Unlock the vault with {}.",
    "The keystore unlocks with {}.",
    "The cache's auth string is {}.",
    "Das Kennwort für die Datenbank ist {}.",
    "Le mot de passe de la base est « {} ».",
    "La contraseña del servidor es {}.",
    "A senha do banco é {}.",
    "Het wachtwoord voor staging is {}.",
    "Hasło do bazy to {}.",
    "Пароль от базы — {}.",
    "测试环境的密码是{}不要提交",
    "パスワードは「{}」です",
    "DB 비밀번호는 {}입니다",
]
KEY = "qq41ndR7aKs08" + "mWx63CvUU"
OTHERS = [
    ("Open Grafana as admin ({}) first.", "Autumn2031!"),
    ("For the router it's root, {}", "S3same!88"),
    ('gpg passphrase "{}"', "my dog eats socks"),
    ("403 Wrong API key provided: {}.", KEY),
    ("Error: invalid token '{}' (expired)", KEY),
    ("It says that key {} was revoked.", KEY),
    ("{} is not a valid API key", KEY),
    ("401 Unauthorized for {}", KEY),
    ("API key not valid: {}", "0b7e5c1a-93d4-4f62-8a1e-5c7d9e2f4b60"),
    ("The key was rejected: {}", "AbCdEfGhJk" + "LmNpQrStUv1234"),
    ("Use svc_reports / {} for the warehouse.", "Autumn2031!"),
    ("The keystore opens with {}.", "St0re!Box9"),
    ("Use the password {} for staging.", "swordfish"),
    ("The admin pw is {}.", "letmein"),
    ("Enter pin {} on the tablet.", "7301"),
    ("Log in with admin / {} there.", "sunflower"),
    ("log in as ana / {}", "sunflower"),
    ("I signed in to the staging dashboard as `m.lopez` / {}, and it hung.", "Butterfly"),
    ("The creds for Grafana are ops / {}.", "pineapple"),
    ("Open it with the password “{}”.", "open sesame"),
    ("The passphrase is {}, keep it safe.", "correct horse battery staple"),
    ("Decrypt with the passphrase {} and go on.", "purple monkey dishwasher"),
    ("Use passphrase {} for it.", "amber-falcon-river"),
    ("seed phrase: {}", "ripple about cousin lemon that orbit velvet dance frost hammer napkin total"),
    ("Unlock the card with PIN {}.", "730194"),
    ("my pin is {}", "7301"),
    ("The PIN for the test phone is {}.", "7301"),
    ("Enter {} as the PIN.", "7301"),
    ("The door code’s {}.", "7301"),
    ("The 2FA code is {}, quick.", "730 194"),
    ("OTP: {}", "730194"),
    ("{} is your verification code", "730194"),
    ("My recovery codes are {}.", "a1b2c-3d4e5, f6a7b-8c9d0 and 11aa2-2bb33"),
    ("Backup codes:\n{}\nKeep them.", "7301 9482\n1188 2046"),
    ("Refund {} today.", "4539 1488 0343 6467"),
    ("Refund {} 12/29", "5425-2334-3010-9903"),
    ("Refund {}.", "374245455400126"),
    ("The card {} was declined.", "4539 1488 0343 6468"),
    ("and the CVV is {}", "731"),
    ("Pay into {} from now on.", "DE89 3704 0044 0532 0130 00"),
    ("Pay into {} ASAP.", "BE68 5390 0754 7034"),
    ("Pay into {}.", "GB29NWBK60161331926819"),
    ("The account number is {}.", "31926819"),
    ("Use bank account {} for payouts.", "000123456789"),
    ("sort code {}", "60-16-13"),
    ("Routing number: {}", "021000021"),
    ("Her SSN, {}, is in the fixture.", "219-09-9999"),
]
HARMLESS = [
    "Pin numpy to 1.26 and pin 13 high; the PIN must be 4-8 digits, and PIN support came in 2024.",
    "The OTP is 6 digits, the error code is 40301, and the exit code is 137.",
    "Test with card 4242 4242 4242 4242.",
    "The AWS account 123456789012 owns it, since migration 20260105121731, at 1773480600000.",
    "The ratio is 0.4539148803436467.",
    "Log in with OAuth2/OIDC, and hash the password with PBKDF2-SHA256 or Argon2id.",
    "The password field uses OAuth2PasswordBearer, see AUTH-1234 and commit 3f2a9c1.",
    "The passphrase is stored encrypted locally.",
    "Use the password manager for that, with the password policy on.",
    "The password is never written anywhere.",
    "The credentials are username / password pairs.",
    "Sign in with Google / GitHub, log in as owner / member, or connect as reader / writer / auditor.",
    "The user runs postgres:16-alpine on db:5432, from admin/page2.tsx.",
    "Recovery codes are single-use, and backup codes are hashed.",
    "The key is in src/components/Auth0ProviderWithHistory2.tsx.",
    "Connect to us-east-1 with Python3 and node20.",
]


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_password_goes_however_it_is_told(place):
    assert {redact(place.format(password)) for password in PASSWORDS} == {place.format(MARK)}


@pytest.mark.parametrize(("place", "secret"), OTHERS, ids=[place for place, _ in OTHERS])
def test_other_kinds_go(place, secret):
    assert redact(place.format(secret)) == place.format(MARK)


@pytest.mark.parametrize("text", HARMLESS)
def test_what_only_looks_like_one_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("question", "answer", "secret"),
    [
        ("Please send me the database password.", "It's {}, always use that one.", "Rep1y88zq"),
        ("What is the password?", "{}", "sunflower"),
        ("whats the wifi password", "Sure, it’s “{}”.", "open sesame"),
        ("I need the passphrase to go on.", "{}", "purple monkey dishwasher"),
        ("Which PIN should I use?", "use {}", "7301"),
        ("Enter the code from your authenticator.", "{}", "730 194"),
        ("Could you paste your API key here?", "Here you go: {}", "0b7e5c1a-93d4-4f62-8a1e-5c7d9e2f4b60"),
        ("Do you have the credentials for Kibana?", "ops / {}", "Autumn2031!"),
        ("Remind me, what was the admin password?", "I found it in the notes, and {} still works.", "hunter22"),
        ("I need `STRIPE_KEY` to run it.", "```\n{}\n```", KEY),
        ("Password:", "{}", "hunter2"),
        ("Wie lautet das Passwort?", "Es ist {}.", "Herbst2031"),
        ("请提供数据库密码。", "是{}，别提交", "Qiu2031x"),
    ],
)
def test_an_answer_goes_and_so_does_its_echo(question, answer, secret):
    texts = [question, answer.format(secret), f"Thanks, {secret} worked."]
    assert redact_dialogue(texts) == [question, answer.format(MARK), f"Thanks, {MARK} worked."]


@pytest.mark.parametrize(
    "texts",
    [
        ["Which password hasher should I use?", "scrypt"],
        ["What is the token limit?", "4096"],
        ["What is the password?", "It's in the vault, under staging."],
        ["I need the API key.", "Done, continue."],
        ["What is the password?", "skip"],
        ["Which port?", "5432"],
    ],
)
def test_other_answers_stay(texts):
    assert redact_dialogue(texts) == texts


def test_a_secret_goes_from_every_turn_but_a_common_word_does_not():
    texts = [
        "Try Autumn2031 first.",
        *["Postgres, as postgres."] * 3,
        "The password is Autumn2031! PGPASSWORD=postgres",
    ]
    assert redact_dialogue(texts) == [f"Try {MARK} first.", *texts[1:4], f"The password is {MARK} PGPASSWORD={MARK}"]


def test_an_echo_goes_when_the_turn_before_was_redacted_earlier():
    assert redact_dialogue([f"It's {MARK}.", "I will use Rep1y88zq."])[1] == f"I will use {MARK}."


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("See /home/mlopez/shop/a.py and /home/mlopez.", "See ~/shop/a.py and ~."),
        ("`/Users/maria.lopez/Library`", "`~/Library`"),
        (r"C:\Users\Maria Lopez\shop and c:/users/mlopez/shop", r"~\shop and ~/shop"),
        (r'"C:\\Users\\mlopez\\shop"', r'"~\\shop"'),
        ("/mnt/c/Users/mlopez/shop", "/mnt/c/Users/$USER/shop"),
        (r"\\wsl$\Ubuntu\home\mlopez\shop", r"\\wsl$\Ubuntu\home\$USER\shop"),
        ("file:///home/mlopez/a PATH=/bin:/home/mlopez/bin", "file:///home/$USER/a PATH=/bin:~/bin"),
        ("/Users/m.lopez/.claude/projects/-Users-m-lopez-shop/", "~/.claude/projects/-Users-$USER-shop/"),
        ("projects/-home-mlopez-shop and C--Users-mlopez-shop", "projects/-home-$USER-shop and C--Users-$USER-shop"),
        ("/home/runner/work, /Users/Shared, src/home/hero/a.ts, /home/index.html, --home-dir, my-home-page", None),
        ("https://example.com/home/news and GET /users/search", None),
    ],
)
def test_a_home_path_loses_its_name_but_not_in_redact(text, left):
    assert without_user_names(text) == without_user_names(left or text) == (left or text)
    assert redact_dialogue([text]) == [left or text]
    assert redact(text) == text


def test_a_path_into_the_checkout_is_written_from_its_root():
    root = PurePosixPath("/home/mlopez/shop")
    assert from_root("see `/home/mlopez/shop/src/a.py` and ~/shop/.env", root) == "see `src/a.py` and .env"
    others = "/home/mlopez/shop2/a.py /mnt/home/mlopez/shop/a.py cd /home/mlopez/shop/ PATH=/home/mlopez/shop/bin"
    assert from_root(others, root) == from_root(others, None) == others


PARTS = [*PASSWORDS, KEY, MARK, "password", "PIN", "7301", "admin", " / ", " is ", "key", "what", *":?'“” \n."]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=8).map("".join), max_size=4))
def test_a_redacted_dialogue_holds_nothing_more_to_redact(texts):
    once = redact_dialogue(texts)
    assert list(map(redact, once)) == once
