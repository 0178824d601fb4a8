import retry from 'p-retry'

export default () => retry((attempt) => (attempt < 3 ? Promise.reject(new Error('again')) : attempt), { minTimeout: 1 })
