package batch

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// SharedKey signs requests with an account's access key.
type SharedKey struct {
	account string
	key     []byte
}

// NewSharedKey takes the key in base64, as Azure hands it out.
func NewSharedKey(account, key string) (*SharedKey, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(key))
	if err != nil || len(decoded) == 0 {
		return nil, errors.New("the access key is not base64; copy it from `az batch account keys list`")
	}
	return &SharedKey{account: account, key: decoded}, nil
}

// Do signs each try afresh, because a signature is valid for 15 minutes only.
func (k *SharedKey) Do(req *policy.Request) (*http.Response, error) {
	raw := req.Raw()
	raw.Header.Set("ocp-date", time.Now().UTC().Format(http.TimeFormat))
	mac := hmac.New(sha256.New, k.key)
	mac.Write([]byte(stringToSign(k.account, raw)))
	raw.Header.Set("Authorization", "SharedKey "+k.account+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return req.Next()
}

func stringToSign(account string, req *http.Request) string {
	length := ""
	if req.ContentLength > 0 || req.Method == http.MethodPost {
		length = strconv.FormatInt(req.ContentLength, 10)
	}
	header := req.Header.Get
	lines := []string{
		req.Method, header("Content-Encoding"), header("Content-Language"), length, header("Content-MD5"),
		header("Content-Type"), header("Date"), header("If-Modified-Since"), header("If-Match"),
		header("If-None-Match"), header("If-Unmodified-Since"), header("Range"),
	}
	lines = append(lines, sortedPairs(req.Header, "ocp-")...)
	lines = append(lines, "/"+account+req.URL.EscapedPath())
	lines = append(lines, sortedPairs(req.URL.Query(), "")...)
	return strings.Join(lines, "\n")
}

// sortedPairs gives "name:value" for each name with the prefix, in lower case and ordered by name.
func sortedPairs(values map[string][]string, prefix string) []string {
	var names []string
	for name := range values {
		if strings.HasPrefix(strings.ToLower(name), prefix) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	pairs := make([]string, len(names))
	for i, name := range names {
		pairs[i] = strings.ToLower(name) + ":" + strings.Join(values[name], ",")
	}
	return pairs
}
