package text

import "time"

// Stamp writes a time as the API does: RFC 3339, in UTC.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
