package khjob

import (
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
)

// longestKey is where a private key that never ends stops holding up the lines after it.
const longestKey = 16 << 10

// lineMasker masks a log while it is being written. It holds back the lines of a PEM private key
// and masks them together, since a short one looks like any other word.
type lineMasker struct {
	masker secrets.Masker
	emit   func(line string)
	held   strings.Builder
	inKey  bool
}

func (m *lineMasker) add(line string) {
	m.held.WriteString(line + "\n")
	begin, end := strings.LastIndex(line, "-----BEGIN"), strings.LastIndex(line, "-----END")
	if begin >= 0 || end >= 0 {
		m.inKey = begin > end && strings.Contains(line[begin:], "PRIVATE KEY")
	}
	if !m.inKey || m.held.Len() > longestKey {
		m.flush()
	}
}

// flush emits the lines that are held back.
func (m *lineMasker) flush() {
	if m.held.Len() == 0 {
		return
	}
	for line := range strings.SplitSeq(m.masker.Mask(strings.TrimSuffix(m.held.String(), "\n")), "\n") {
		m.emit(line)
	}
	m.held.Reset()
	m.inKey = false
}
