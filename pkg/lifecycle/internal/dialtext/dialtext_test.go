package dialtext

import (
	"fmt"
	"strings"
	"testing"
)

// Messages in the form that real clients write them, with the first address, or "" for no failed call.
var examples = map[string]string{
	"dial tcp: lookup db on 10.96.0.10:53: no such host":                                              "unresolved db:0",
	"dial tcp: lookup db on 10.96.0.10:53: read udp 10.0.1.4:4711->10.96.0.10:53: i/o timeout":        "unreachable 10.96.0.10:53",
	"main.go:45: dial tcp 10.96.4.2:6379: connect: connection refused":                                "unreachable 10.96.4.2:6379",
	"dial tcp [fd00::a]:80: connect: connection refused":                                              "unreachable fd00::a:80",
	"dial tcp db.shop.svc.cluster.local:5432: connect: connection refused":                            "unreachable db.shop.svc.cluster.local:5432",
	`Get "http://api.shop:8080/ready": context deadline exceeded`:                                     "unreachable api.shop:8080",
	"cannot open postgres://app:***@db:5432/shop: connection refused":                                 "unreachable db:5432",
	"java.net.UnknownHostException: backend.shop.svc":                                                 "unresolved backend.shop.svc:0",
	"PSQLException: Connection to db:5432 refused":                                                    "unreachable db:5432",
	"AnnotatedConnectException: Connection refused: kafka/10.96.0.7:9092":                             "unreachable kafka:9092",
	"Error: getaddrinfo ENOTFOUND api":                                                                "unresolved api:0",
	`could not translate host name "db" to address: Name or service not known`:                        "unresolved db:0",
	`connection to server at "db" (10.96.0.9), port 5432 failed: Connection refused`:                  "unreachable db:5432",
	"HTTPConnectionPool(host='api', port=80): Max retries exceeded: [Errno 111] Connection refused":   "unreachable api:80",
	"redis.exceptions.ConnectionError: Error -2 connecting to cache:6379. Name or service not known.": "unresolved cache:6379",
	"ERROR 2003 (HY000): Can't connect to MySQL server on 'mysql:3306' (111)":                         "unreachable mysql:3306",
	`nginx: [emerg] host not found in upstream "api:8080" in /etc/nginx/conf.d/default.conf:9`:        "unresolved api:8080",
	"curl: (7) Failed to connect to api port 80 after 2 ms: Couldn't connect to server":               "unreachable api:80",
	"curl: (6) Could not resolve host: api":                                                           "unresolved api:0",
	"nc: bad address 'db'":                                                                            "unresolved db:0",
	"waiting for db":                                                                                  "unreachable db:0",
	"dial tcp 127.0.0.1:5432: connect: connection refused":                                            "",
	"dial tcp localhost:5432: connect: connection refused":                                            "",
	`failed to connect to host=db: password authentication failed for user "app"`:                     "",
	"KeyError: 'db.shop.svc'":                                                                         "",
}

func TestParse(t *testing.T) {
	for message, want := range examples {
		got := ""
		if f, ok := Parse(message, nil); ok {
			kind := map[Kind]string{Unreachable: "unreachable", Unresolved: "unresolved"}[f.Kind]
			got = fmt.Sprintf("%s %s:%d", kind, f.Addresses[0].Host, f.Addresses[0].Port)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}

func TestALineBeforeCountsOnlyIfItAnnouncesTheCall(t *testing.T) {
	for before, want := range map[string]bool{"connecting to db:5432": true, "connected to db:5432": false} {
		if _, got := Parse("connection refused", []string{before}); got != want {
			t.Errorf("%s: got %t", before, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for message := range examples {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		failure, _ := Parse(message, nil)
		for _, a := range failure.Addresses {
			if a.Host == "" || a.Port < 0 || strings.ContainsAny(a.Host, "/ ") {
				t.Fatalf("%q gives %+v", message, a)
			}
		}
	})
}
