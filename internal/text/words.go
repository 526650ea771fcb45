package text

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Count writes a number with its noun: "1 pod", "3 pods".
func Count[N ~int | ~int32 | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Few joins the first three items and counts the rest.
func Few(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// Labelled is "label: s", or whichever of the two is not empty.
func Labelled(label, s string) string {
	if label == "" || s == "" {
		return label + s
	}
	return label + ": " + s
}

// Squeeze leaves one space between words, and none around them.
func Squeeze(s string) string {
	last := byte(' ')
	for i := range len(s) {
		if s[i] < ' ' || s[i] >= utf8.RuneSelf || s[i] == ' ' && last == ' ' {
			return strings.Join(strings.Fields(s), " ")
		}
		last = s[i]
	}
	return strings.TrimSuffix(s, " ")
}

// Clip makes one line of s, and cuts out its middle if it is longer than limit bytes: wrapped
// errors carry their meaning at both ends. It cuts between words where it can.
func Clip(s string, limit int) string {
	s = Squeeze(s)
	if len(s) <= limit {
		return s
	}
	head, tail := s[:limit/2], s[len(s)-limit/2:]
	if i := strings.LastIndexByte(head, ' '); i > len(head)*3/4 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, ' '); i >= 0 && i < len(tail)/4 {
		tail = tail[i+1:]
	}
	return strings.ToValidUTF8(head, "") + " ... " + strings.ToValidUTF8(tail, "")
}
