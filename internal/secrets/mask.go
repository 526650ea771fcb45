// Package secrets masks credentials in text that is printed or saved.
package secrets

import (
	"regexp"
	"strings"
)

var passwordInURL = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+@`)

// Mask hides the credentials that s gives away by their form.
func Mask(s string) string {
	if !strings.Contains(s, "://") {
		return s
	}
	return passwordInURL.ReplaceAllString(s, "${1}***@")
}
