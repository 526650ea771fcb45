package logtext

import (
	"regexp"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
)

// level is the severity that a program gave a line.
type level int

const (
	noLevel level = iota
	infoLevel
	warningLevel
	errorLevel
	fatalLevel
)

var levels = map[string]level{
	"trace": infoLevel, "debug": infoLevel, "dbg": infoLevel, "dbug": infoLevel, "debu": infoLevel, "info": infoLevel,
	"inf": infoLevel, "information": infoLevel, "notice": infoLevel, "note": infoLevel, "log": infoLevel,
	"system": infoLevel, "hint": infoLevel,
	"warn": warningLevel, "warning": warningLevel, "wrn": warningLevel,
	"error": errorLevel, "err": errorLevel, "erro": errorLevel, "eror": errorLevel, "severe": errorLevel, "fail": errorLevel,
	"fatal": fatalLevel, "fata": fatalLevel, "ftl": fatalLevel, "critical": fatalLevel, "crit": fatalLevel,
	"emerg": fatalLevel, "alert": fatalLevel, "panic": fatalLevel,
}

// letterLevels are those of klog, glog and MongoDB.
var letterLevels = map[string]level{"D": infoLevel, "I": infoLevel, "W": warningLevel, "E": errorLevel, "F": fatalLevel}

// An entry is a line of a log, taken apart.
type entry struct {
	// text is what to show: the line without its time and the like.
	text string
	// body is text without the level.
	body string
	// stream is what a launcher put before the line, to tell its processes apart.
	stream string
	level  level
	// headed is set if a logger wrote the line, so that it cannot continue the one before.
	headed   bool
	indented bool
}

// longestLine bounds the work on one line that is not JSON.
const longestLine = 4 << 10

var (
	// torchrun, vLLM, Ray, Open MPI and kubectl logs --prefix.
	streamPrefix = regexp.MustCompile(`^(?:\[(?:rank|default)\d+\]: ?|\([\w.]+(?: \w+=\d+)? pid=\d+[^)]*\) ?|` +
		`\[\d+,\d+\]<std\w+>:|\[pod/[^\]]+\] )+`)
	// vLLM puts this before each line of a traceback.
	vllmHeader = regexp.MustCompile(`^(ERROR|CRITICAL|WARNING|INFO) \d\d-\d\d [\d:.]+ \[?[\w/.]+:\d+\] ?`)
	klogHeader = regexp.MustCompile(`^\[?([IWEF])\d{3,4} [\d:.]+ +(?:\d+ )?\S+:\d+\] ?`)
	timeHeader = regexp.MustCompile(`^\[?(?:\d+:[MCSX] \d\d \w{3} \d{4} |\d{4}[-/]\d\d[-/]\d\d[T ])` +
		`[\d:.,]{8,}(?:Z| ?[+-][\d:]{4,5}| UTC)?\]?:?\s+`)
)

func parse(line string) entry {
	var e entry
	if hasPrefix(line, "[", "(") {
		prefix := streamPrefix.FindString(line)
		e.stream, line = strings.TrimSpace(prefix), line[len(prefix):]
	}
	if fields, ok := structured(line); ok {
		e.level, e.text = fields.level(), fields.String()
		e.body, e.headed = e.text, true
		return e
	}
	if len(line) > longestLine {
		line = strings.ToValidUTF8(line[:longestLine/2]+" ... "+line[len(line)-longestLine/2:], "")
	}
	if m := vllmHeader.FindStringSubmatch(line); m != nil {
		e.level, line = levels[strings.ToLower(m[1])], line[len(m[0]):]
	} else if m := klogHeader.FindStringSubmatch(line); m != nil {
		e.level, e.headed, line = letterLevels[m[1]], true, line[len(m[0]):]
	} else if stamp := timeHeader.FindString(line); stamp != "" {
		e.headed, line = true, line[len(stamp):]
	}
	e.text = strings.ReplaceAll(strings.TrimSpace(line), `\"`, `"`)
	e.body = e.text
	e.indented = !e.headed && hasPrefix(line, " ", "\t")
	if e.level == noLevel && !frame(e.text) {
		e.readLevel()
	}
	return e
}

// readLevel looks for a level among the first words, and drops the times and numbers before it.
func (e *entry) readLevel() {
	const mostWords, mostNames = 8, 2
	rest, names := e.text, 0
	for i := 0; i < mostWords && names <= mostNames && rest != ""; i++ {
		word := rest
		if end := strings.IndexAny(rest, " \t"); end >= 0 {
			word = rest[:end]
		}
		isColumn := i == 0 && e.headed && strings.HasPrefix(rest[len(word):], "\t") // as zap writes them
		if isColumn && levels[strings.ToLower(word)] != noLevel {
			word = strings.ToUpper(word)
		}
		if found, length := levelOf(word, i == 0); found != noLevel && (i == 0 || !e.indented) {
			if names == 0 {
				e.text = rest
			}
			e.level, e.body = found, strings.TrimLeft(rest[length:], " \t:-|")
			e.headed, e.indented = true, false
			return
		}
		if !strings.ContainsAny(word, "0123456789[]|") && word != "-" {
			names++
		}
		rest = strings.TrimLeft(rest[len(word):], " \t")
	}
}

var levelWord = regexp.MustCompile(`^(?:\[[^\]]*\])*?([\[(<]?)([A-Za-z]{3,11})([\])>:!\[]|$)`)

// levelOf reads "ERROR", "[error]", "ERROR:root:text", "FATA[0000]" and, as the first word, "error:".
func levelOf(word string, first bool) (found level, length int) {
	for part := range strings.SplitSeq(word, "[") {
		if name, closed := strings.CutSuffix(part, "]"); closed && levels[strings.ToLower(name)] != noLevel {
			return levels[strings.ToLower(name)], len(word)
		}
	}
	m := levelWord.FindStringSubmatch(word)
	if m == nil {
		return noLevel, 0
	}
	if m[2] == strings.ToUpper(m[2]) || m[1] != "" || first && m[3] == ":" {
		return levels[strings.ToLower(m[2])], len(m[0])
	}
	return noLevel, 0
}

// ordinary reports whether the line shows a process at work, and is not part of its end.
func (e entry) ordinary() bool {
	return !e.indented && !frame(e.text) && !hasPrefix(e.text, advice...) && progressIn(e.text) == "" &&
		!errtext.Mentions(e.text, shutdownWords...)
}
