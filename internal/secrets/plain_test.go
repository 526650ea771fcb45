package secrets

import "testing"

func FuzzNoFormMatchesAPlainWord(f *testing.F) {
	for _, text := range []string{
		"pg://u:pw@db u:pw1@db:1 jdbc:oracle:thin:u/pw@db Bearer abc123 mysql -ppw <token>a</token> PASSWORD_2=a",
		"x-----BEGIN PRIVATE KEY-----\\nabc-----END ghp_ABCDEFGHIJKLMNOPQRSTUV: ghp_ABCDEFGHIJKLMNOPQRSTUV=",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for at := 0; at < len(text); at++ {
			word := span{at, at + wordBytes.prefix(text[at:])}
			at = word.to
			if word.from == word.to || !plain(text, word) {
				continue
			}
			for _, match := range forms {
				if found := match(text, word); found.from < found.to {
					t.Errorf("%q is passed over, and introduces %q", text[word.from:word.to], text[found.from:found.to])
				}
			}
		}
	})
}
