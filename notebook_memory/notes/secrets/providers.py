"""Keys that show by their shape who issued them, and so are secrets wherever they stand.

Keys that are made to be published, such as Stripe's `pk_live_`, are in `values`. A key with no shape of its own is
found by its name. To add a provider, add a row. A repeat that something must follow needs an upper bound, or a text
full of prefixes would take quadratic time.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from notebook_memory.notes.secrets.patterns import Span, compiled, hints_in
from notebook_memory.notes.secrets.values import is_blanked_out, is_phrase


class _Prefixed(NamedTuple):
    kind: str
    prefixes: str  # with spaces between
    rest: str  # a pattern for what follows the prefix


class _Marked(NamedTuple):
    kind: str
    mark: str  # what every such key has inside it
    pattern: str


def _alphanumeric(least: int) -> str:
    return rf"[A-Za-z0-9]{{{least},}}"


def _url_safe(least: int) -> str:
    return rf"[\w-]{{{least},}}"


def _base64(least: int) -> str:
    return rf"[\w+/-]{{{least},}}={{0,2}}"


def _hex(length: int) -> str:
    return rf"[0-9a-fA-F]{{{length}}}(?![A-Za-z0-9])"


_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_SIGNED = r"[\w-]{8,4000}+\.[\w-]{10,}"

_PREFIXED = (
    # Models and search
    _Prefixed("API key", "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or- sk-lf- sk-api-", _url_safe(20)),
    _Prefixed("API key", "sk-", _alphanumeric(20)),
    _Prefixed("access token", "hf_ api_org_ gsk_ xai-", _alphanumeric(30)),
    _Prefixed("Apify token", "apify_api_", _alphanumeric(30)),
    _Prefixed("Cartesia key", "sk_car_", r"\w{20,}"),
    _Prefixed("Cerebras key", "csk-", _alphanumeric(40)),
    _Prefixed("E2B key", "e2b_", _hex(40)),
    _Prefixed("ElevenLabs key", "sk_", _hex(48)),
    _Prefixed("Firecrawl key", "fc-", _hex(32)),
    _Prefixed("Jina key", "jina_", r"[0-9a-f]{32}[\w-]{20,}"),
    _Prefixed("LangSmith key", "lsv2_pt_ lsv2_sk_", r"\w{32,}"),
    _Prefixed("LlamaCloud key", "llx-", _alphanumeric(44)),
    _Prefixed("NVIDIA key", "nvapi-", _url_safe(50)),
    _Prefixed("Perplexity key", "pplx-", _alphanumeric(40)),
    _Prefixed("Pinecone key", "pcsk_", r"\w{50,}"),
    _Prefixed("Replicate token", "r8_", _alphanumeric(35)),
    _Prefixed("RunPod key", "rpa_", _alphanumeric(30)),
    _Prefixed("Tavily key", "tvly- tvly-dev- tvly-prod-", _alphanumeric(30)),
    _Prefixed("Together key", "tgp_v1_", _url_safe(40)),
    _Prefixed("Weights and Biases key", "wandb_v1_", r"\w{60,}"),
    # Clouds and hosting
    _Prefixed("AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    _Prefixed("Amazon Bedrock key", "ABSK bedrock-api-key-", _base64(100)),
    _Prefixed("Alibaba access key", "LTAI", r"[A-Za-z0-9]{17,21}\b"),
    _Prefixed("Cloudflare token", "cfut_ cfat_", _alphanumeric(40)),
    _Prefixed("Deno token", "ddp_", _alphanumeric(36)),
    _Prefixed("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", _hex(64)),
    _Prefixed("Fly token", "fm1a_ fm1r_ fm2_", _base64(80)),
    _Prefixed("Fly token", "fo1_", _url_safe(43)),
    _Prefixed("Google API key", "AIza", _url_safe(35)),
    _Prefixed("Google API key", "AQ.Ab8", _url_safe(40)),
    _Prefixed("Google client secret", "GOCSPX-", _url_safe(24)),
    _Prefixed("Google refresh token", "1//0", _url_safe(40)),
    _Prefixed("access token", "ya29. ya29.c.", _url_safe(40)),
    _Prefixed("Heroku key", "HRKU-", _url_safe(36)),
    _Prefixed("Netlify token", "nfp_ nfc_ nfo_", _alphanumeric(36)),
    _Prefixed("OpenShift token", "sha256~", _url_safe(43)),
    _Prefixed("Pulumi token", "pul-", _hex(40)),
    _Prefixed("Render key", "rnd_", _alphanumeric(28)),
    _Prefixed("Tailscale key", "tskey-", _url_safe(24)),
    _Prefixed("Vercel token", "vcp_ vci_ vca_ vcr_ vck_", _url_safe(50)),
    # Databases
    _Prefixed("Astra token", "AstraCS:", r"[A-Za-z0-9]{20,}(?::[0-9a-f]+)?"),
    _Prefixed("Aiven password", "AVNS_", _url_safe(16)),
    _Prefixed("CockroachDB key", "CCDB1_", r"\w{60,}"),
    _Prefixed("Databricks token", "dapi", _hex(32) + r"(?:-\d)?"),
    _Prefixed("Elastic key", "essu_", _base64(60)),
    _Prefixed("MongoDB Atlas secret", "mdb_sa_sk_", _url_safe(40)),
    _Prefixed("Neon key", "napi_", _alphanumeric(60)),
    _Prefixed("PlanetScale token", "pscale_tkn_ pscale_pw_ pscale_oauth_", _url_safe(32)),
    _Prefixed("Supabase key", "sbp_ sb_secret_", _url_safe(30)),
    # Code, builds and packages
    _Prefixed("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _alphanumeric(30)),
    _Prefixed("GitHub token", "github_pat_", r"\w{40,}"),
    _Prefixed(
        "GitLab token",
        "glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941",
        _url_safe(20) + r"(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9}\b)?",
    ),
    _Prefixed("access token", "npm_", _alphanumeric(30)),
    _Prefixed("access token", "pypi-Ag nbm_", _url_safe(40)),
    _Prefixed("Artifactory key", "AKCp cmVmdGtu", _alphanumeric(56)),
    _Prefixed("Atlassian token", "ATATT ATCTT", r"[\w=-]{100,}"),
    _Prefixed("Bitbucket token", "BBDC- ATBB", _base64(32)),
    _Prefixed("Buildkite token", "bkua_ bkaa_ bkct_ bkpt_ bkpat_", _url_safe(40)),
    _Prefixed("CircleCI token", "CCIPAT_ CCIPRJ_", r"\w{60,}"),
    _Prefixed("Clojars token", "CLOJARS_", _alphanumeric(60)),
    _Prefixed("Docker token", "dckr_pat_ dckr_oat_ SWMTKN-1-", _url_safe(27)),
    _Prefixed("NuGet key", "oy2", r"[a-z0-9]{43}\b"),
    _Prefixed("Postman key", "PMAK-", r"[0-9a-f]{24}-[0-9a-f]{34}"),
    _Prefixed("Prefect key", "pnu_ pnb_", _alphanumeric(36)),
    _Prefixed("RubyGems key", "rubygems_", _hex(48)),
    _Prefixed("SonarQube token", "squ_ sqp_ sqa_", _hex(40)),
    _Prefixed("Sourcegraph token", "sgp_", r"\w{40,}"),
    # Stores of secrets
    _Prefixed("private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
    _Prefixed("1Password token", "ops_eyJ", _base64(100)),
    _Prefixed("1Password secret key", "A3-", r"[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}\b"),
    _Prefixed("Doppler token", "dp.pt. dp.st. dp.sa. dp.ct.", r"(?:[\w-]{1,35}\.)?" + _alphanumeric(40)),
    _Prefixed("Vault token", "hvs. hvb. hvr.", _url_safe(24)),
    # Monitoring
    _Prefixed("Dynatrace token", "dt0c01.", r"[A-Za-z0-9]{24}\.[A-Za-z0-9]{64}"),
    _Prefixed("Grafana token", "glsa_ glc_ eyJrIjoi", _base64(32)),
    _Prefixed("New Relic key", "NRAK- NRII-", _url_safe(27)),
    _Prefixed("PostHog key", "phx_", _alphanumeric(40)),
    _Prefixed("Sentry token", "sntryu_ sntrys_", r"[\w+/=]{60,}"),
    # Mail and chat
    _Prefixed("Slack token", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", r"\d[\w-]{10,}"),
    _Prefixed("Slack token", "xoxd-", r"[\w+/%-]{60,}={0,2}"),
    _Prefixed("Brevo key", "xkeysib- xsmtpsib-", _url_safe(64)),
    _Prefixed("Facebook token", "EAAB EAAC EAAG EAAM", r"[A-Za-z0-9]{100,500}+(?![\w+/=])"),
    _Prefixed("MailerSend token", "mlsn.", _alphanumeric(30)),
    _Prefixed("Mailgun key", "key-", _hex(32)),
    _Prefixed("OneSignal key", "os_v2_app_ os_v2_org_", _alphanumeric(100)),
    _Prefixed("Resend key", "re_", r"[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b"),
    _Prefixed("SendGrid key", "SG.", r"[\w-]{20,100}\.[\w-]{30,}"),
    _Prefixed("Twilio key", "SK", _hex(32)),
    # Payments and shops
    _Prefixed("Stripe key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", _alphanumeric(16)),
    _Prefixed("access token", "shpat_ shpca_ shppa_ shpss_", _alphanumeric(30)),
    _Prefixed("Braintree token", "access_token$production$", r"[a-z0-9]{16}\$[0-9a-f]{32}"),
    _Prefixed("EasyPost key", "EZAK EZTK", _alphanumeric(54)),
    _Prefixed("Flutterwave key", "FLWSECK- FLWSECK_TEST-", _url_safe(32)),
    _Prefixed("Paddle key", "pdl_live_apikey_ pdl_sdbx_apikey_", r"\w{50,}"),
    _Prefixed("Plaid token", "access-production- access-development- access-sandbox-", _UUID),
    _Prefixed("Polar token", "polar_at_ polar_oat_ polar_pat_", _url_safe(20)),
    _Prefixed("Shippo token", "shippo_live_ shippo_test_", _hex(40)),
    _Prefixed("Square token", "sq0atp- sq0csp-", _url_safe(22)),
    _Prefixed("Square token", "EAAA", r"(?!A)[\w-]{60}(?![\w+/=-])"),
    # Work and design
    _Prefixed("Adobe secret", "p8e-", _url_safe(32)),
    _Prefixed("Airtable token", "pat", r"[A-Za-z0-9]{14}\.[0-9a-f]{64}"),
    _Prefixed("Canva secret", "cnvca", _url_safe(50)),
    _Prefixed("Contentful token", "CFPAT-", _url_safe(40)),
    _Prefixed("Dropbox token", "sl. sl.u.", _url_safe(130)),
    _Prefixed("Figma token", "figd_", _url_safe(38)),
    _Prefixed("HubSpot token", "pat-na1- pat-na2- pat-eu1-", _UUID),
    _Prefixed("Linear key", "lin_api_ lin_oauth_", _alphanumeric(40)),
    _Prefixed("Mapbox token", "sk.eyJ", _SIGNED),
    _Prefixed("Notion token", "ntn_ secret_", r"[A-Za-z0-9]{43,50}\b"),
    _Prefixed("ReadMe key", "rdme_", _alphanumeric(70)),
    _Prefixed("Typeform token", "tfp_", r"\w{40,}"),
)
_MARKED = (
    _Marked("JSON web token", ".eyJ", r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{10,}"),
    _Marked("Azure client secret", "Q~", r"(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{31,34}(?![\w~-])"),
    _Marked("Discord token", ".", r"\b[MNO][A-Za-z0-9]{23,25}\.[\w-]{6}\.[\w-]{27,38}(?![\w-])"),
    _Marked("Mailchimp key", "-us", r"\b[0-9a-f]{32}-us\d{1,2}\b"),
    _Marked("Telegram token", ":AA", r"(?<!\d)\d{8,10}:AA[\w-]{32,}"),
    _Marked("Terraform token", ".atlasv1.", r"\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}"),
)
PROVIDER_KINDS = frozenset(shape.kind for shape in (*_PREFIXED, *_MARKED))
_BY_PREFIX = {prefix: shape for shape in _PREFIXED for prefix in shape.prefixes.split()}
_PREFIXES = tuple(_BY_PREFIX)
# These turn up by chance in encoded data, such as an image in a note, where "+" and "/" end no word.
_COMMON_IN_BASE64 = {"ABSK", "AKCp", "ATBB", "EAAA", "EAAB", "EAAC", "EAAG", "EAAM", "EZAK", "EZTK", "LTAI", "1//0"}

_SHORTEST_KEY = 20
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"  # as in every stamp, which is just that long
_KEY_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.~:+/=$%"
_AS_K_OR_SPACE = bytes(ord("k" if byte in _KEY_CHARACTERS else " ") for byte in range(256))


def provider_keys(text: str) -> Iterator[Span]:
    """Yield each key in the text that has a known shape."""
    runs = list(_long_runs(text))
    if not runs:
        return
    words = " ".join(text[start:end] for start, end in runs)
    for prefix in hints_in(words, _PREFIXES):
        shape = _BY_PREFIX[prefix]
        literal = re.escape(prefix)
        joined = "A-Za-z0-9+/" if prefix in _COMMON_IN_BASE64 else "A-Za-z0-9"
        # With the prefix first, the search can skip ahead to it.
        for match in compiled(rf"{literal}(?<![{joined}]{literal})({shape.rest})").finditer(text):
            if not is_blanked_out(match[1]) and not is_phrase(match[1]):
                yield Span(shape.kind, *match.span())
    for kind, mark, pattern in _MARKED:
        if mark in words:
            for start, end in runs:
                for match in compiled(pattern).finditer(text, start, end):
                    if not is_phrase(match[0]):
                        yield Span(kind, *match.span())


def _long_runs(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each word that is long enough to hold a key. Most notes have none."""
    outline = text.encode("ascii", "replace").translate(_AS_K_OR_SPACE) + b" "
    long_enough = b"k" * _SHORTEST_KEY
    end = 0
    while (start := outline.find(long_enough, end)) >= 0:
        end = outline.find(b" ", start)
        if not compiled(_TIME).fullmatch(text, start, end):
            yield start, end
