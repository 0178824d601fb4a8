package wasm

import (
	"fmt"
	"regexp"
	"strings"
)

// form is a word, or a list in parentheses, of WebAssembly's text format. A list's word is its first.
type form struct {
	word  string
	items []form
}

var token = regexp.MustCompile(`;;.*|[()]|[^\s()]+`)

func parseText(text string) ([]form, error) {
	open := []form{{word: "module"}}
	for _, word := range token.FindAllString(text, -1) {
		switch last := len(open) - 1; {
		case strings.HasPrefix(word, ";;"):
		case word == "(":
			open = append(open, form{items: []form{}})
		case word == ")" && last == 0:
			return nil, fmt.Errorf("a parenthesis after form %d closes nothing", len(open[0].items))
		case word == ")":
			open[last-1].items = append(open[last-1].items, open[last])
			open = open[:last]
		case open[last].word == "":
			open[last].word = word
		default:
			open[last].items = append(open[last].items, form{word: word})
		}
	}
	if len(open) > 1 {
		return nil, fmt.Errorf("form %d is not closed", len(open[0].items)+1)
	}
	return open[0].items, nil
}

var valueTypes = map[string]byte{"i32": typeI32, "i64": typeI64, "f64": typeF64, "v128": typeV128}

// opcodes has the instructions that Link knows, in runs of consecutive numbers. A dash is one that it does not.
var opcodes = func() map[string]int {
	const compare, count = "eqz eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u", "clz ctz popcnt"
	const arithmetic = count + " add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl rotr"
	all := map[string]int{}
	for _, run := range []struct {
		first         int
		prefix, names string
	}{
		{0, "", "unreachable - block loop if"},
		{Br, "", "br br_if - return call"},
		{Drop, "", "drop select"},
		{LocalGet, "", "local.get local.set local.tee global.get global.set"},
		{I32Load, "", "i32.load i64.load - f64.load i32.load8_s i32.load8_u i32.load16_s i32.load16_u"},
		{0x35, "", "i64.load32_u i32.store i64.store - f64.store i32.store8 i32.store16"},
		{MemorySize, "", "memory.size memory.grow i32.const i64.const"},
		{I32Eqz, "i32.", compare},
		{0x50, "i64.", compare},
		{0x67, "i32.", arithmetic},
		{0x79, "i64.", arithmetic},
		{0xa3, "f64.", "div"},
		{0xb9, "f64.", "convert_i64_s"},
		{0xa7, "", "i32.wrap_i64 - - - - i64.extend_i32_s i64.extend_i32_u"},
		{MemoryCopy, "memory.", "copy fill"},
		{vectorLoad, "v128.", "load"},
		{vectorStore, "v128.", "store"},
		{prefixVector<<8 | 15, "i8x16.", "splat"},
		{prefixVector<<8 | 35, "i8x16.", "eq ne lt_s lt_u"},
		{prefixVector<<8 | 80, "v128.", "or"},
		{prefixVector<<8 | 100, "i8x16.", "bitmask"},
	} {
		for i, name := range strings.Fields(run.names) {
			if name != "-" {
				all[run.prefix+name] = run.first + i
			}
		}
	}
	return all
}()
