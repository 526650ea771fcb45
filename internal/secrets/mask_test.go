package secrets_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
)

var keyLine = strings.Repeat("MIIEvQ1B", 8)

// leaks marks each credential with «». None is real.
var leaks = []string{
	"dial postgres://app:«hunter2»@db:5432/shop: connection refused",
	"redis://:«p@ss»@cache:6379 and amqp://u:«ab/cd+e»@mq/vhost",
	"cloning https://«0123456789abcdef0123456789abcdef»@git.example/repo",
	"open app:«hunter2»@tcp(db:3306)/shop failed",
	"GET /healthz?token=«abc»&verbose=1: 401",
	"https://store.example/b?sv=2024&sig=«Zm9vYmFyYmF6cXV4MTIzNDU2Nzg5»&se=1",
	"Server=db;User Id=sa;Password=«p;w»;Encrypt=true",
	"host=db password=«swordfish» sslmode=disable",
	"+ export DB_PASS=«swordfish» PGPASSWORD='«two words»'",
	"java -Dspring.datasource.password=«swordfish» -jar app.jar",
	"app --password «swordfish» --api-key=«abc» --port 80",
	`argv: ['serve', '--hf-token', '«swordfish»', '--port']`,
	`{"user":"app","password":"«sword \"fish»","clientSecret": "«x»"}`,
	`{"msg":"config {\"token\":\"«swordfish»\"}"}`,
	"database:\n  password: «swordfish»\n  host: db",
	"config {User:app Password:«swordfish» Host:db}",
	"env:\n- name: DB_PASSWORD\n  value: «swordfish»\n- name: MODE\n  value: fast",
	`[{"name":"API_TOKEN","value":"«swordfish»"}]`,
	"EnvVar{Name:DB_PASSWORD,Value:«swordfish»,ValueFrom:nil,}",
	"login failed with password «hunter2» for app",
	"CREATE USER app WITH PASSWORD '«swordfish»';",
	"invalid token «4f9a8b7c6d5e4f3a2b1c», giving up",
	"token: «abc123def»",
	"Authorization: Basic «YXBwOmh1bnRlcg==»",
	`{"Authorization": "Bearer «opaque»"}`,
	"sent Bearer «abc123.def» and got 403",
	"jwt «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln» expired",
	"using «hf_" + strings.Repeat("aB", 17) + "».",
	"curl -u app:«swordfish» http://db",
	"mysqladmin ping -h db -p«swordfish»; redis-cli -a «swordfish» ping",
	"-----BEGIN RSA PRIVATE KEY-----\n«" + keyLine + "»\n«c2hvcnQ=»\n-----END RSA PRIVATE KEY-----\nbad key",
	`"-----BEGIN PRIVATE KEY-----«\n` + keyLine + `\n»-----END PRIVATE KEY-----"`,
	"-----BEGIN PRIVATE KEY-----\n«" + keyLine + "»\nfatal: cannot parse the key",
	"2026-03-01T12:00:00Z «" + keyLine + "»",
	"DB_PASSWORD_PROD=«swordfish» PASSWORD2=«swordfish» SECRET_KEY_BASE=«abc» TOKEN_B64=«abc» --db-password-old «swordfish»",
	"Uid=sa;Pwd={«p;w»};Encrypt=yes",
	"jdbc:oracle:thin:scott/«tiger»@db:1521/shop",
	"<user>app</user><password>«swordfish»</password>",
	`{"url":"postgres:\/\/app:«swordfish»@db"}`,
	`password=b'«swordfish»' token=Some("«swordfish»") {"password":["«swordfish»"]}`,
	"map[Accept:[*/*] Authorization:[Basic «YXBwOmh1bnRlcg==»]]",
	"--basic-auth=admin:«hunter2» --creds admin:«hunter2»",
	"dial app:«hunter2»@db:5432/shop",
	"the password is «hunter2», and DB_PASSWORD was «p@ssword» for app",
	`Your passphrase is: "«swordfish»". The old password is «123456»`,
	"the token is «4f9a8b7c6d5e4f3a2b1c».",
}

var facts = []string{
	`secret "db-credentials" not found`,
	`couldn't find key password in Secret shop/db-5f7d8c9b6`,
	`MountVolume.SetUp failed for volume "api-token" : secret "api-token" not found`,
	`failed to fetch anonymous token: unexpected status: 403 Forbidden`,
	`failed to fetch oauth token: Post "https://auth.example/token": dial tcp 10.0.0.1:443: i/o timeout`,
	`open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory`,
	`Access denied for user 'app'@'10.0.0.7' (using password: YES)`,
	`FATAL: password authentication failed for user "app"`,
	`entrypoint.sh: line 3: DB_PASSWORD: unbound variable`,
	`KeyError: 'DB_PASSWORD'`,
	`pod auth-token-0: crashed`,
	`usage: login <user> <password>, --auth=keycloak:8080 PASSWORD_MIN_LENGTH=12`,
	`app:1.2-rc1@sha256:0a0a and postgres://app1@db:5432 and jdbc:oracle:thin:@db:1521/shop`,
	`error: flag --password is required`,
	`usage: app [--token TOKEN] [--password-file FILE]`,
	`  --password string   the password`,
	`--token-file=/var/run/token --password=$(DB_PASSWORD) --image-pull-secret=regcred PWD=/app`,
	`max_tokens=4096 eos_token='</s>' automountServiceAccountToken=false use_auth_token=None`,
	`SyntaxError: Unexpected token '<'`,
	`missing secret: db-creds-v2`,
	`failed to refresh token: invalid_grant`,
	`Back-off pulling image "registry.example:5000/team/reset-password:1.2.3"`,
	`docker://registry.example:5000/app@sha256:` + strings.Repeat("0a", 32),
	`ssh://git@git.example:22/repo, http://[::1]:80/a@b and http://db:5432/users/a@b.example`,
	`dial tcp: lookup auth-token:8080: no such host`,
	`untolerated taint {key: dedicated}, key=gpu`,
	`invalid bearer token; Bearer realm="https://auth.example",error_description="expired"`,
	`authorization failed: no basic auth credentials`,
	`pod sk-learn-server-5f7d8c9b6-x2x4q ran hf_hub_download_with_retry`,
	`docker run -u 1000:1000 -p 80:80 app; mkdir -p /data; mysql -h db -P 3306`,
	`--- PASS: TestLogin2 (0.01s), bypass=on`,
	`    password = os.environ["DB_PASSWORD"]`,
	`password is incorrect, token is expired, password was rejected, password is too short, password is unacceptable!`,
	`password is invalid(1045), password is base64-encoded, password is non-UTF8, password is SCRAM-SHA-256`,
	`password is 8 characters, password is 100000 seconds old, password is "required", password is "too short"`,
	`secret is db-creds-v2, token is oauth2, token is 3600s old, password is $DB_PASSWORD_2, password is /etc/pw1`,
}

var marked = regexp.MustCompile(`«[^»]*»`)

func unmarked(s string) string { return strings.NewReplacer("«", "", "»", "").Replace(s) }

func TestMaskHidesCredentialsAndNothingElse(t *testing.T) {
	for _, text := range slices.Concat(leaks, facts) {
		want := marked.ReplaceAllString(text, secrets.Placeholder)
		if got := secrets.Mask(unmarked(text)); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		if again := secrets.Mask(want); again != want {
			t.Errorf("masking twice gives\n%s, not\n%s", again, want)
		}
	}
}

func TestArgs(t *testing.T) {
	for _, line := range []string{
		"app|--password|«two words»|--token=«x»|--verbose|--secret|--port|80|--password-file|/etc/pw",
		"/usr/bin/mysql|-h|db|-p«swordfish»",
		"redis-cli|-a|«swordfish»|ping",
		"curl|-u|app:«swordfish»|--key|tls.key",
		"skopeo|--creds|app:«hunter2»|--auth|keycloak:8080|--password-new|«swordfish»",
		"sh|-c|app --password «swordfish» && mkdir -p x",
	} {
		got := strings.Join(secrets.Args(strings.Split(unmarked(line), "|")), "|")
		if want := marked.ReplaceAllString(line, secrets.Placeholder); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestMaskerKnowsWhatAPodHolds(t *testing.T) {
	m := secrets.Of(&corev1.PodSpec{Containers: []corev1.Container{{
		Name: "main", Image: "example.com/app:1", Args: []string{"--api-key", "fromargs"},
		Env: []corev1.EnvVar{
			{Name: "DB_PASSWORD", Value: "sword fish&"}, {Name: "PIN_PASS", Value: "conn"},
			{Name: "DATABASE_URL", Value: "postgres://app:fromurl@db:5432/shop"},
			{Name: "OPAQUE", Value: "Zm9vYmFyYmF6cXV4MTIz"}, {Name: "SIGNING_KEY", Value: "k3y-value"},
			{Name: "DB_HOST", Value: "db.shop.svc"}, {Name: "MODEL", Value: "meta-llama/Llama-2-7b-chat-hf"},
			{Name: "GIT_SHA", Value: strings.Repeat("0a", 20)}, {Name: "SECRET_NAME", Value: "db-creds-v2"},
			{Name: "PASSWORD_1", Value: "correcthorse"}, {Name: "GITHUB_PAT", Value: "pat-4-ci-use"},
			{Name: "DB_USER", Value: "shop"}, {Name: "OTHER_PASSWORD", Value: "shop"}, {Name: "ROOT_PASSWORD", Value: "password"},
		},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
			Path: "/ready?token=fromprobe", HTTPHeaders: []corev1.HTTPHeader{{Name: "Authorization", Value: "Basic fromheader"}},
		}}},
	}}})
	for _, text := range []string{
		"tried «sword fish&», «sword+fish%26», «fromargs», «fromurl», «fromprobe» and «fromheader»",
		"«correcthorse» «pat-4-ci-use» «Zm9vYmFyYmF6cXV4MTIz» «k3y-value» «conn»: connection refused",
		`password authentication failed for user "shop" at db.shop.svc`,
		"meta-llama/Llama-2-7b-chat-hf at " + strings.Repeat("0a", 20) + " needs db-creds-v2",
	} {
		if got, want := m.Mask(unmarked(text)), marked.ReplaceAllString(text, secrets.Placeholder); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func FuzzMask(f *testing.F) {
	for _, text := range slices.Concat(leaks, facts) {
		f.Add(unmarked(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := secrets.Of(&corev1.PodSpec{Containers: []corev1.Container{{
			Env: []corev1.EnvVar{{Name: "password", Value: text[:len(text)/4]}}, Args: strings.Fields(text),
		}}})
		for _, masked := range []string{secrets.Mask(text), m.Mask(text)} {
			if strings.Count(masked, "\n") != strings.Count(text, "\n") {
				t.Errorf("the lines changed: %q", masked)
			}
		}
	})
}

func BenchmarkMask(b *testing.B) {
	text := strings.Repeat(`2026-03-01T12:00:00.123Z level=info msg="served request" path=/api/orders/17 status=200 took=3ms`+"\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		secrets.Mask(text)
	}
}
