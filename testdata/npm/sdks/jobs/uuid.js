import { v4, v5, v7, version } from 'uuid'

export default () => [version(v4()), version(v7()), v5('é', v5.URL)]
