import { customAlphabet, nanoid } from 'nanoid'

export default () => [nanoid().length, nanoid() === nanoid(), /^[ab]{9}$/.test(customAlphabet('ab', 9)())]
