package template

import "reflect"

// callDirectly calls the kinds of function that html/template's escapers and printf are, without reflect's Call.
func callDirectly(fun reflect.Value, args []reflect.Value) (result reflect.Value, called bool) {
	values := func(args []reflect.Value) []any {
		var all []any
		for _, arg := range args {
			all = append(all, arg.Interface())
		}
		return all
	}
	switch fun.Type() {
	case reflect.TypeFor[func(...any) string]():
		return reflect.ValueOf(fun.Interface().(func(...any) string)(values(args)...)), true
	case reflect.TypeFor[func(string, ...any) string]():
		return reflect.ValueOf(fun.Interface().(func(string, ...any) string)(args[0].String(), values(args[1:])...)), true
	}
	return result, false
}
